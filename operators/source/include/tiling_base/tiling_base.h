// The base of tiling templates at its older path, where it brings the library's logging along.
#pragma once

#include "emu/host/library_log.h"
#include "op_host/tiling_base.h"
