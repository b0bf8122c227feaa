// Saves the structs of BEGIN_TILING_DATA_DEF, and describes them so that the kernel can have them.
#include "host.h"
#include "register/tilingdata_base.h"

namespace emu::host {
namespace {

struct Binding {
    const MacroStruct* type;
    const void* object;
    void* buffer;
};

// Not a global, because static structs of the host's use it.
std::vector<Binding>& bindings() {
    static auto* const all = new std::vector<Binding>;
    return *all;
}

// A host may save several, one behind the other. The kernel's struct is the one in front.
struct {
    const char* name;
    const void* buffer;
} front_struct;

void write_struct(const Binding& binding) {
    std::memmove(binding.buffer, binding.object, binding.type->size());
    if (!front_struct.name || binding.buffer <= front_struct.buffer) {
        front_struct = {binding.type->name, binding.buffer};
    }
}

Json described_field(const char* name, const char* type, size_t offset, size_t length) {
    return Json::object({{"name", name},
                         {"type", type},
                         {"offset", offset},
                         {"length", length ? Json(length) : Json()}});
}

// The fields of a composite call's own tiling are of no interest, and kernel_tiling.h declares it.
std::vector<Json> library_structs() {
    std::vector<Json> all;
    std::string seen;
    for (auto* field = MacroField::first(); field; field = field->next()) {
        const std::string entry = std::string("<") + field->type + ">";
        if (!field->is_library_struct || seen.find(entry) != std::string::npos) continue;
        seen += entry;
        const Json words = described_field("words", "uint32_t", 0, field->size / sizeof(uint32_t));
        all.push_back(Json::object({{"name", field->type},
                                    {"size", field->size},
                                    {"members", Json::array({words})},
                                    {"library", true}}));
    }
    return all;
}

}  // namespace

void save_struct(const MacroStruct& type, const void* object, void* buffer, size_t capacity,
                 Where where) {
    if (type.size() > capacity) {
        fail(Flaw::refused, where, "the %zu bytes of %s are over the capacity of %zu", type.size(),
             type.name, capacity);
    }
    write_struct({&type, object, buffer});
}

void bind_struct(const MacroStruct& type, const void* object, void* buffer) {
    unbind_struct(type, object);
    if (buffer) bindings().push_back({&type, object, buffer});
}

void unbind_struct(const MacroStruct& type, const void* object) {
    for (Binding& binding : bindings()) {
        if (binding.type != &type || binding.object != object) continue;
        write_struct(binding);
        binding.object = nullptr;
    }
}

const char* finish_macro_structs() {
    for (const Binding& binding : bindings()) {
        if (binding.object) write_struct(binding);
    }
    return front_struct.name;
}

// A struct is declared before any that nests it, and so it is listed before them too.
Json macro_structs() {
    std::vector<Json> all = library_structs();
    for (auto* type = MacroStruct::first(); type; type = type->next()) {
        std::vector<Json> fields;
        for (auto* field = MacroField::first(); field; field = field->next()) {
            if (field->owner != type) continue;
            fields.push_back(
                described_field(field->name, field->type, field->offset, field->length));
        }
        all.push_back(
            Json::object({{"name", type->name}, {"size", type->size()}, {"members", fields}}));
    }
    return all;
}

Json struct_choices() {
    std::vector<Json> all;
    for (auto* choice = StructChoice::first(); choice; choice = choice->next()) {
        // A header repeats its choices in every file that includes it.
        const StructChoice* first = StructChoice::first();
        while (std::strcmp(first->user, choice->user) != 0) first = first->next();
        if (first == choice) all.push_back(Json::array({choice->user, choice->chosen.name}));
    }
    return all;
}

}  // namespace emu::host
