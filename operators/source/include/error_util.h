// Takes the place of the checks and logging of ops-nn.
#pragma once

#include "emu/host/library_log.h"

using emu::host::Shape2String;
