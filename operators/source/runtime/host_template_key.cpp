// Packs template arguments into a tiling key, and finds them again.
#include "ascendc/host_api/tiling/template_argument.h"
#include "emu/host/errors.h"
#include "host.h"

namespace emu::host {

TemplateKey::Parameter::Parameter(const char* name, int bits,
                                  std::initializer_list<Number> declared)
    : name(name), bits(bits) {
    const Number *at = declared.begin(), *const end = declared.end();
    if (end - at < 2) return;
    const uint64_t form = at++->value;
    if (form != ASCENDC_TPL_UI_LIST) {
        for (uint64_t ranges = at++->value; ranges > 0 && end - at >= 2; --ranges, at += 2) {
            for (uint64_t value = at[0].value; value <= at[1].value; ++value) {
                values.push_back(value);
            }
        }
    }
    for (; form != ASCENDC_TPL_UI_RANGE && at != end; ++at) values.push_back(at->value);
}

// Out of line, so that hosts need not compile them.
TemplateKey::Parameter::~Parameter() = default;
TemplateKey::~TemplateKey() = default;
TemplateKey::TemplateKey(std::initializer_list<Parameter> parameters) : parameters_(parameters) {}

uint64_t TemplateKey::pack(std::initializer_list<Number> arguments, Where where) {
    uint64_t key = 0;
    int shift = 0;
    std::vector<uint64_t> packed;
    for (size_t n = 0; n < parameters_.size() && n < arguments.size(); ++n) {
        const auto& [name, bits, values] = parameters_[n];
        const uint64_t value = arguments.begin()[n].value;
        size_t position = 0;
        while (position < values.size() && values[position] != value) ++position;
        if (!values.empty() && position == values.size()) {
            log_error({"%u is not among the declared values of %s", value, name}, where);
            return kInvalid;
        }
        if (shift + bits > 64) {
            log_error({"the template arguments need more than 64 bits"}, where);
            return kInvalid;
        }
        key |= (values.empty() ? value : position) << shift;
        shift += bits;
        packed.push_back(value);
    }
    last_arguments_ = packed;
    return last_key_ = key;
}

std::vector<uint64_t> TemplateKey::unpack(uint64_t key) const {
    if (has_packed(key) && last_arguments_.size() == parameters_.size()) return last_arguments_;
    std::vector<uint64_t> arguments;
    for (const auto& [name, bits, values] : parameters_) {
        const uint64_t rest = bits < 64 ? key >> bits : 0;
        const uint64_t field = rest ? key - (rest << bits) : key;
        if (!values.empty() && field >= values.size()) return {};
        arguments.push_back(values.empty() ? field : values[field]);
        key = rest;
    }
    return key == 0 ? arguments : std::vector<uint64_t>();
}

// By the declaration that made the key or, for a key set by hand, the first that it fits.
Json template_arguments(uint64_t key) {
    std::vector<uint64_t> found;
    for (auto* declared = TemplateKey::first(); declared; declared = declared->next()) {
        if (found.empty() || declared->has_packed(key)) found = declared->unpack(key);
    }
    return found.empty() ? Json() : Json(std::vector<Json>(found.begin(), found.end()));
}

}  // namespace emu::host
