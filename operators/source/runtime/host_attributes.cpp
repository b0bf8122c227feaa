// Attributes: their declarations, their values in the request, and how a host reads them.
#include <cstdio>
#include <cstdlib>

#include "host.h"

namespace emu::host {
namespace {

using Kind = Attribute::Kind;

// In the order of Kind. The protocol has no words of its own for the last two.
constexpr const char* kKindNames[] = {"int",  "float",  "bool", "text",
                                      "ints", "floats", "ints", "ints"};

bool is_list(Kind kind) { return kind > Kind::text; }

Kind kind_named(const std::string& name) {
    for (int kind = 0; kind <= static_cast<int>(Kind::reals); ++kind) {
        if (name == kKindNames[kind]) return static_cast<Kind>(kind);
    }
    fail(Flaw::unsupported, {}, "an attribute cannot be of the kind '%s'", name.c_str());
}

long double number_in(const std::string& word) {
    return word == "true" || word == "True" ? 1 : std::strtold(word.c_str(), nullptr);
}

// The declared kind stands where it can, since an untyped list must have the declared elements.
void assign(Attribute& attribute, const Item& line, bool is_declared) {
    const Kind given = kind_named(line.text(1));
    if (!is_declared || given == Kind::text || attribute.kind == Kind::text) attribute.kind = given;
    if (attribute.name.empty()) attribute.name = line.text(0);
    attribute.has_value = true;
    attribute.numbers.clear();
    attribute.text.clear();
    for (size_t at = 2; at < line.words.size(); ++at) {
        if (given == Kind::text) {
            attribute.text = line.text(at);
        } else if (!line.text(at).empty()) {
            attribute.numbers.push_back(number_in(line.text(at)));
        }
    }
}

// The shortest decimal that is the same float: 1e-06, as the source has it.
double as_written(float value) {
    char digits[32];
    for (int precision = 1; precision <= 9; ++precision) {
        std::snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (std::strtof(digits, nullptr) == value) break;
    }
    return std::strtod(digits, nullptr);
}

Json default_of(const Attribute& attribute) {
    if (!attribute.has_value || attribute.kind == Kind::lists) return {};
    if (attribute.kind == Kind::text) return attribute.text;
    if (attribute.kind == Kind::truth) return attribute.numbers.front() != 0;
    const bool is_real = attribute.kind == Kind::real || attribute.kind == Kind::reals;
    std::vector<Json> numbers;
    for (const long double number : attribute.numbers) {
        numbers.push_back(is_real ? Json(as_written(number)) : Json(static_cast<int64_t>(number)));
    }
    return is_list(attribute.kind) ? Json(numbers) : numbers.front();
}

[[noreturn]] void fail_to_read(const Attribute& attribute, const char* as, Where where) {
    fail(Flaw::refused, where, "the host reads attribute '%s' as %s, which its value is not",
         attribute.name.c_str(), as);
}

}  // namespace

std::vector<Attribute> requested_attributes(const Operator& op) {
    std::vector<Attribute> all;
    if (op.definition) {
        for (const Attribute& attribute : op.definition->attributes) all.push_back(attribute);
    }
    const size_t declared_count = all.size();
    const std::vector<Item> lines = items("attr");
    // An attribute goes by its name. Those of other names fill the places left, in order.
    std::vector<bool> is_named(declared_count + lines.size());
    std::vector<Item> others;
    for (const Item& line : lines) {
        size_t index = 0;
        while (index < declared_count && all[index].name != line.text(0)) ++index;
        if (index == declared_count) {
            others.push_back(line);
        } else {
            assign(all[index], line, true);
            is_named[index] = true;
        }
    }
    size_t index = 0;
    for (const Item& line : others) {
        while (is_named[index]) ++index;
        if (index == all.size()) all.emplace_back();
        assign(all[index], line, index < declared_count);
        ++index;
    }
    for (const Attribute& attribute : op.private_attributes) all.push_back(attribute);
    return all;
}

Json described(const Attribute& attribute) {
    return Json::object({{"name", attribute.name},
                         {"kind", kKindNames[static_cast<int>(attribute.kind)]},
                         {"required", attribute.is_required},
                         {"default", default_of(attribute)}});
}

}  // namespace emu::host

namespace ops {

OpAttrDef& OpAttrDef::AttrType(Option option) {
    attribute_->is_required = option == REQUIRED;
    return *this;
}

OpAttrDef& OpAttrDef::declare(Kind kind) {
    attribute_->kind = kind;
    return *this;
}

OpAttrDef& OpAttrDef::declare(Kind kind, std::vector<long double> numbers) {
    attribute_->has_value = true;
    attribute_->numbers = std::move(numbers);
    return declare(kind);
}

OpAttrDef& OpAttrDef::Int(int64_t value) { return declare(Kind::integer, {1.0L * value}); }
OpAttrDef& OpAttrDef::Float(float value) { return declare(Kind::real, {value}); }
OpAttrDef& OpAttrDef::Bool(bool value) { return declare(Kind::truth, {1.0L * value}); }

OpAttrDef& OpAttrDef::String(const char* value) {
    attribute_->text = value ? value : "";
    return declare(Kind::text, {});
}

OpAttrDef& OpAttrDef::ListInt(const std::vector<int64_t>& values) {
    return declare(Kind::integers, {values.begin(), values.end()});
}

OpAttrDef& OpAttrDef::ListFloat(const std::vector<float>& values) {
    return declare(Kind::reals, {values.begin(), values.end()});
}

OpAttrDef& OpAttrDef::ListBool(const std::vector<bool>& values) {
    return declare(Kind::truths, {values.begin(), values.end()});
}

OpAttrDef& OpAttrDef::ListListInt(const std::vector<std::vector<int64_t>>&) {
    return declare(Kind::lists, {});
}

}  // namespace ops

namespace gert {

using emu::Where;
using emu::host::Attribute;

RuntimeAttrs::RuntimeAttrs(std::vector<Attribute> attributes)
    : attributes_(std::move(attributes)) {}

const Attribute* RuntimeAttrs::find(size_t index, Where where) const {
    if (index >= attributes_.size()) return nullptr;
    const Attribute& attribute = attributes_[index];
    if (attribute.has_value) return &attribute;
    if (!attribute.is_required) {
        emu::host::note_missing("attribute '" + attribute.name + "', which has no default");
        return nullptr;
    }
    emu::fail(emu::Flaw::refused, where, "attribute '%s' has no default, so it needs a value",
              attribute.name.c_str());
}

const char* RuntimeAttrs::text(const Attribute& attribute, Where where) {
    if (attribute.kind != Attribute::Kind::text)
        emu::host::fail_to_read(attribute, "a text", where);
    return attribute.text.c_str();
}

long double RuntimeAttrs::number(const Attribute& attribute, Where where) {
    if (attribute.numbers.size() != 1) emu::host::fail_to_read(attribute, "one number", where);
    return attribute.numbers.front();
}

size_t RuntimeAttrs::length(const Attribute& attribute, Where where) {
    if (attribute.kind == Attribute::Kind::text)
        emu::host::fail_to_read(attribute, "a list", where);
    return attribute.numbers.size();
}

const ContinuousVector* RuntimeAttrs::untyped_list(const Attribute& attribute, Where where) {
    switch (attribute.kind) {
        case Attribute::Kind::real:
        case Attribute::Kind::reals: return list<float>(attribute, where);
        case Attribute::Kind::truth:
        case Attribute::Kind::truths: return list<bool>(attribute, where);
        default: return list<int64_t>(attribute, where);
    }
}

const int64_t* RuntimeAttrs::GetInt(size_t index, Where where) const {
    return GetAttrPointer<int64_t>(index, where);
}

const float* RuntimeAttrs::GetFloat(size_t index, Where where) const {
    return GetAttrPointer<float>(index, where);
}

const bool* RuntimeAttrs::GetBool(size_t index, Where where) const {
    return GetAttrPointer<bool>(index, where);
}

const char* RuntimeAttrs::GetStr(size_t index, Where where) const {
    return GetAttrPointer<char>(index, where);
}

const TypedContinuousVector<int64_t>* RuntimeAttrs::GetListInt(size_t index, Where where) const {
    return GetAttrPointer<TypedContinuousVector<int64_t>>(index, where);
}

const TypedContinuousVector<float>* RuntimeAttrs::GetListFloat(size_t index, Where where) const {
    return GetAttrPointer<TypedContinuousVector<float>>(index, where);
}

const ContinuousVectorVector* RuntimeAttrs::GetListListInt(size_t index, Where where) const {
    return GetAttrPointer<ContinuousVectorVector>(index, where);
}

}  // namespace gert
