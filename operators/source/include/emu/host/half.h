// The kernel's names for its 16-bit floats, declared as the kernel's own headers declare them.
#pragma once

#if defined(__aarch64__) && __GNUC__ < 13
using half = __fp16;
#else
using half = _Float16;
#endif
struct bfloat16_t;
