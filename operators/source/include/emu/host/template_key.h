// How template arguments are packed into a tiling key.
//
// Each parameter has a field of its declared width, the first in the lowest bits. An unsigned
// parameter stores the position of its value among those declared; any other stores the value.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "emu/host/listed.h"
#include "emu/program.h"

namespace emu::host {

class TemplateKey : public Listed<TemplateKey> {
public:
    static constexpr uint64_t kInvalid = UINT64_MAX;

    // Hosts pass integers of any sign, bools and enums.
    struct Number {
        template <typename T>
        Number(T number) : value(static_cast<uint64_t>(number)) {}

        uint64_t value;
    };

    struct Parameter {
        // `declared` is a form and then its numbers. A list has values. A range has a count of
        // ranges and the two ends of each. A mix is a range followed by single values.
        Parameter(const char* name, int bits, std::initializer_list<Number> declared = {});
        ~Parameter();

        const char* name;
        int bits;
        std::vector<uint64_t> values;  // empty unless it is unsigned
    };

    TemplateKey(std::initializer_list<Parameter> parameters);
    ~TemplateKey();

    uint64_t pack(std::initializer_list<Number> arguments, EMU_HERE);
    bool has_packed(uint64_t key) const { return key == last_key_; }
    // Empty if the key cannot have come from this declaration.
    std::vector<uint64_t> unpack(uint64_t key) const;

private:
    std::vector<Parameter> parameters_;
    uint64_t last_key_ = kInvalid;
    std::vector<uint64_t> last_arguments_;
};

}  // namespace emu::host
