// A composite call is one that the library builds from several instructions. It is recorded as the
// instructions of its recipe, and its values come from its formula. Every recipe is assumed.
#pragma once

#include "emu/device/lanes.h"

namespace emu {

struct Ingredient {
    const char* name;  // In instructions.toml.
    int times = 1;
};

// The scratch that a composite takes, in copies of an operand of 16 bits or of 32.
struct Copies {
    int of_half = 0, of_float = 0;
};

inline constexpr bool kInFloat = true;

struct Recipe {
    std::initializer_list<Ingredient> instructions;
    Copies scratch{};          // With less room than that, it works piece by piece.
    bool is_in_float = false;  // It casts a 16-bit operand to float first, and back last.
};

// The room that a kernel lends to a composite. By default, all that follows the pipe's buffers.
struct Scratch {
    Scratch() = default;
    template <typename T>
    Scratch(const AscendC::LocalTensor<T>& tensor)
        : place(tensor.place()), bytes(tensor.GetLength()), is_lent(true) {}

    Place place;
    int64_t bytes = 0;
    bool is_lent = false;
};

// Checks the operands, and records the recipe over so many elements.
void expand(const Recipe&, int64_t item_bytes, int64_t count, const Operand& dst,
            std::initializer_list<Operand> sources, const Scratch&, Call);

template <typename T>
Operand first_of(const AscendC::LocalTensor<T>& tensor, int64_t count) {
    return stretch(tensor.place(), bytes_of<T>(count));
}

template <typename Function, typename Out, typename... Ins>
void map_composite(const Recipe& recipe, Call call, int64_t count, const Scratch& scratch,
                   const Function& function, const AscendC::LocalTensor<Out>& dst,
                   const AscendC::LocalTensor<Ins>&... sources) {
    constexpr int64_t kBytes = kWidestBytes<Out, Ins...>;
    expand(recipe, kBytes, count, first_of(dst, count), {first_of(sources, count)...}, scratch,
           call);
    if (!core.has_values) return;
    const Lanes lanes = counted(kBytes, count, call);
    [&](const View<Ins>&... views) {
        compute_lanes(lanes, {run_loop<Function, Out, Ins...>, &function}, View(dst, lanes),
                      {&views...});
    }(View(sources, lanes)...);
}

}  // namespace emu

// Defines a call with and without scratch and a count, which is by default the size of `sized`.
// The body has `dst`, `scratch`, `count` and `call`.
#define EMU_COMPOSITE(Name, operands, names, sized, ...)                                      \
    template <typename T, bool isReuseSource = false, bool = false>                           \
    void Name(const LocalTensor<T>& dst, EMU_LIST operands, const emu::Scratch& scratch,      \
              uint32_t count, EMU_HERE) {                                                     \
        const emu::Call call{#Name, where};                                                   \
        __VA_ARGS__;                                                                          \
    }                                                                                         \
    template <typename T, bool isReuseSource = false, bool = false>                           \
    void Name(const LocalTensor<T>& dst, EMU_LIST operands, uint32_t count, EMU_HERE) {       \
        Name<T>(dst, EMU_LIST names, emu::Scratch(), count, where);                           \
    }                                                                                         \
    template <typename T, bool isReuseSource = false>                                         \
    void Name(const LocalTensor<T>& dst, EMU_LIST operands, const emu::Scratch& scratch = {}, \
              EMU_HERE) {                                                                     \
        Name<T>(dst, EMU_LIST names, scratch, sized.GetSize(), where);                        \
    }

// A function of a real `x`, or of `x` and `y`. The rest is its Recipe.
#define EMU_FUNCTION(Name, expression, ...)                      \
    EMU_COMPOSITE(Name, (const LocalTensor<T>& src), (src), src, \
                  emu::map_composite(                            \
                      {__VA_ARGS__}, call, count, scratch,       \
                      [](float x) -> float { return expression; }, dst, src))
#define EMU_FUNCTION_OF_TWO(Name, Type, expression, ...)                               \
    EMU_COMPOSITE(Name, (const LocalTensor<T>& a, const LocalTensor<T>& b), (a, b), a, \
                  emu::map_composite(                                                  \
                      {__VA_ARGS__}, call, count, scratch,                             \
                      [](Type x, Type y) { return expression; }, dst, a, b))
