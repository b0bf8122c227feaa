// What tiles a 950's elementwise kernels. Hosts for both chips name it in their declarations.
#pragma once

#include "atvoss/elewise/elewise_base_struct.h"

namespace Ops::Base {

class ElewiseBaseTiling;

}  // namespace Ops::Base
