// An attribute's declaration and value, before a host says which C++ type it wants.
#pragma once

#include <string>
#include <vector>

namespace emu::host {

struct Attribute {
    enum class Kind { integer, real, truth, text, integers, reals, truths, lists };

    std::string name;
    Kind kind = Kind::integer;
    bool is_required = true;
    bool has_value = false;
    std::vector<long double> numbers;  // wide enough for every int64_t and every double
    std::string text;
};

}  // namespace emu::host
