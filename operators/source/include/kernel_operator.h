// Ascend C for the vector cores of 910B and 910_93, on a CPU.
//
// It shares the names and signatures of CANN's header. Each call checks its rules, adds itself to
// the trace and, in a value run, computes what the device would.
#pragma once

#include "emu/device/activations.h"
#include "emu/device/arithmetic.h"
#include "emu/device/buffers.h"
#include "emu/device/casts.h"
#include "emu/device/copies.h"
#include "emu/device/fills.h"
#include "emu/device/functions.h"
#include "emu/device/gathers.h"
#include "emu/device/internals.h"
#include "emu/device/launch.h"
#include "emu/device/lists.h"
#include "emu/device/masks.h"
#include "emu/device/operators.h"
#include "emu/device/reductions.h"
#include "emu/device/rows.h"
#include "emu/device/selection.h"
#include "emu/device/sorts.h"
#include "emu/device/sync.h"
#include "emu/device/system.h"
#include "emu/device/tensors.h"
#include "emu/device/tiling.h"
#include "emu/device/transposes.h"
#include "emu/device/types.h"
#include "kernel_tiling/kernel_tiling.h"
