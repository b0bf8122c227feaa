// The composites on rows. Values are computed in double, and rounded once.
#include "emu/device/rows.h"

#include "cores.h"
#include "emu/device/arithmetic.h"

namespace emu {
namespace {

double value_at(const Reals& tensor, int64_t index) {
    const uint8_t* const bytes = core.ub + tensor.place.address;
    return tensor.item_bytes == 2 ? static_cast<float>(element<half>(bytes, index))
                                  : element<float>(bytes, index);
}

void set_value(const Reals& tensor, int64_t index, float value) {
    uint8_t* const bytes = core.ub + tensor.place.address;
    if (tensor.item_bytes == 2) set_element<half>(bytes, index, value);
    if (tensor.item_bytes == 4) set_element(bytes, index, value);
}

Operand first_items(const Reals& tensor, int64_t count) {
    return stretch(tensor.place, count * tensor.item_bytes);
}

Operand all_rows(const Reals& tensor, Matrix shape, Call call) {
    tensor.check(call);
    check_range("a row's length", shape.columns, 1, shape.pitch, call);
    return first_items(tensor, shape.rows * shape.pitch);
}

// Records a recipe with one repeat for each row.
void expand_by_row(const Recipe& recipe, Matrix shape, const Operand& dst, const Operand& src,
                   Call call) {
    expand(recipe, sizeof(float), shape.rows * kRepeatBytes / sizeof(float), dst, {src}, {}, call);
}

double summarised(Summary summary, const Reals& src, int64_t first, int64_t count, int64_t step) {
    double result = value_at(src, first);
    for (int64_t n = 1; n < count; ++n) {
        const double value = value_at(src, first + n * step);
        result = summary == Summary::max   ? larger(result, value)
                 : summary == Summary::min ? smaller(result, value)
                                           : result + value;
    }
    return summary == Summary::mean ? result / count : result;
}

}  // namespace

void reduce_axis(Summary summary, bool keeps_rows, const Reals& dst, const Reals& src, Matrix shape,
                 Call call) {
    constexpr const char* kFolds[] = {"Add", "Max", "Min", "Add"};
    constexpr const char* kEnds[] = {"WholeReduceSum", "WholeReduceMax", "WholeReduceMin",
                                     "WholeReduceSum"};
    const auto [rows, columns, pitch] = shape;
    const int64_t kept = keeps_rows ? rows : columns, item_bytes = src.item_bytes;
    const Operand from = all_rows(src, shape, call), to = first_items(dst, kept);
    const int kind = static_cast<int>(summary);
    if (!keeps_rows || columns * item_bytes > kRepeatBytes) {
        expand({{{kFolds[kind]}}}, item_bytes, rows * pitch, to, {from}, {}, call);
    }
    if (keeps_rows) expand_by_row({{{kEnds[kind]}}}, shape, to, from, call);
    if (summary == Summary::mean) expand({{{"Muls"}}}, item_bytes, kept, to, {to}, {}, call);
    for (int64_t n = 0; core.has_values && rows && n < kept; ++n) {
        set_value(dst, n,
                  keeps_rows ? summarised(summary, src, n * pitch, columns, 1)
                             : summarised(summary, src, n, rows, pitch));
    }
}

void running_sums(const Reals& dst, const Reals* last_row, const Reals& src, Matrix shape,
                  bool is_along_rows, Call call) {
    const auto [rows, columns, pitch] = shape;
    const Operand from = all_rows(src, shape, call), to = all_rows(dst, shape, call);
    // Each line is added to the next. Along rows, that takes a transposition there and back.
    const auto [lines, length] =
        is_along_rows ? std::pair(rows, columns) : std::pair(columns, rows);
    const auto record_all = [&](const char* name) {
        expand({{{name}}}, src.item_bytes, shape.rows * shape.pitch, to, {from}, {}, call);
    };
    record_all(is_along_rows ? "TransDataTo5HD" : "Copy");
    expand({{{"Add", static_cast<int>(length - 1)}}}, sizeof(float), lines, to, {from}, {}, call);
    if (is_along_rows) record_all("TransDataTo5HD");
    if (last_row) {
        expand({{{"Copy"}}}, src.item_bytes, columns, first_items(*last_row, columns), {to}, {},
               call);
    }
    if (!core.has_values || !rows) return;

    for (int64_t line = 0; line < lines; ++line) {
        double sum = 0;
        for (int64_t n = 0; n < length; ++n) {
            const int64_t at = is_along_rows ? line * pitch + n : n * pitch + line;
            set_value(dst, at, sum += value_at(src, at));
        }
    }
    for (int64_t n = 0; last_row && n < columns; ++n) {
        set_value(*last_row, n, value_at(dst, (rows - 1) * pitch + n));
    }
}

void rms_norm(const Reals& dst, const Reals& src, const Reals& gamma, float epsilon, Matrix shape,
              const Scratch& scratch, Call call) {
    const auto [rows, columns, pitch] = shape;
    const Operand from = all_rows(src, shape, call), to = all_rows(dst, shape, call);
    expand({{{"Mul", 2}, {"Add"}, {"Div"}}, {4, 1}, kInFloat}, src.item_bytes, rows * pitch, to,
           {from, first_items(gamma, columns)}, scratch, call);
    expand_by_row({{{"WholeReduceSum"}}}, shape, to, from, call);
    expand({{{"Muls"}, {"Adds"}, {"Sqrt"}, {"Brcb"}}}, sizeof(float), rows, to, {from}, {}, call);
    for (int64_t first = 0; core.has_values && first < rows * pitch; first += pitch) {
        double squares = 0;
        for (int64_t n = 0; n < columns; ++n) squares += std::pow(value_at(src, first + n), 2);
        const double scale = 1 / std::sqrt(squares / columns + epsilon);
        for (int64_t n = 0; n < columns; ++n) {
            set_value(dst, first + n, value_at(src, first + n) * scale * value_at(gamma, n));
        }
    }
}

void softmax(const Reals& dst, const Reals* sums, const Reals* maxima, const Reals& src,
             Matrix shape, const Scratch& scratch, Call call) {
    const auto [rows, columns, pitch] = shape;
    const Operand from = all_rows(src, shape, call), to = all_rows(dst, shape, call);
    expand({{{"Max"}, {"Sub"}, {"Exp"}, {"Add"}, {"Div"}}, {2, 1}, kInFloat}, src.item_bytes,
           rows * pitch, to, {from}, scratch, call);
    expand_by_row({{{"WholeReduceMax"}, {"WholeReduceSum"}}}, shape, to, from, call);
    for (const Reals* kept : {maxima, sums}) {
        const Operand blocks = kept ? stretch(kept->place, rows * kBlockBytes) : to;
        vector({"Brcb", sizeof(float), ceil_div(rows, 8)}, {blocks}, {from}, call);
    }
    const auto fill_block = [](const Reals* kept, int64_t row, double value) {
        const int64_t count = kept ? kBlockBytes / kept->item_bytes : 0;
        for (int64_t n = 0; n < count; ++n) set_value(*kept, row * count + n, value);
    };
    for (int64_t row = 0; core.has_values && row < rows; ++row) {
        const int64_t first = row * pitch;
        const double maximum = summarised(Summary::max, src, first, columns, 1);
        const auto weight = [&](int64_t n) { return std::exp(value_at(src, first + n) - maximum); };
        double sum = 0;
        for (int64_t n = 0; n < columns; ++n) sum += weight(n);
        for (int64_t n = 0; n < columns; ++n) set_value(dst, first + n, weight(n) / sum);
        fill_block(maxima, row, maximum), fill_block(sums, row, sum);
    }
}

}  // namespace emu
