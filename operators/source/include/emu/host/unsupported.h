// Hosts often call a function only for another chip or dtype. So one that we lack builds, and
// fails if it is reached.
#pragma once

#include "emu/program.h"

#define EMU_UNSUPPORTED(function)                                             \
    template <typename... Named, typename... Arguments>                       \
    uint32_t function(Arguments&&...) {                                       \
        emu::fail(emu::Flaw::unsupported, {}, #function " is not supported"); \
    }
