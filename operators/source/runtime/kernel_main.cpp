// A kernel program. Its task is to "tile", which stops short of running the launch, or to "run".
#include "cores.h"
#include "emu/device/lists.h"
#include "launch.h"

namespace emu {
namespace {

constexpr int64_t kMostUploadedBytes = 1 << 16;

struct Launched {
    int64_t block_dim = 0;
    std::string data;  // The values that the kernel is handed, one after another.
    std::vector<Json> parts;
    std::vector<void*> addresses;
    Nodes traces;
};

std::unique_ptr<Launched> launched;
std::vector<uint8_t*> named_tensors;
std::map<int, std::string> uploaded_types;  // By tensor, where the copy had a type.

// Adds a value to the launch's data or, if the request has data of its own, takes it from there.
void hand_over(void* value, size_t bytes, size_t alignment, const char* type, int position) {
    std::string& data = launched->data;
    data.resize(ceil_div(data.size(), alignment) * alignment);
    if (const Item given = item("data"); !given.words.empty()) {
        if (given.text().size() < data.size() + bytes) {
            fail(Flaw::refused, {}, "the tiling data is shorter than the launch's arguments");
        }
        std::memcpy(value, given.text().data() + data.size(), bytes);
    }
    launched->parts.push_back(Json::array({position, type, data.size(), bytes}));
    data.append(static_cast<const char*>(value), bytes);
}

void hand_over_address(void* address, int position, Where where) {
    if (!address) return;
    const int number = machine->memory.near(address);
    if (number < 0) {
        fail(Flaw::refused, where,
             "argument %d of the launch points to the host's memory, which a kernel cannot read: "
             "give on_device(tiling) in place of &tiling",
             position + 1);
    }
    if (const Tensor& tensor = machine->memory.tensors[number]; tensor.uploaded_bytes) {
        hand_over(tensor.start, tensor.uploaded_bytes, 8, uploaded_types[number].c_str(), position);
    }
}

std::string describe_address(const void* address) {
    const int number = machine->memory.near(address);
    if (number < 0) return "";
    const Tensor& tensor = machine->memory.tensors[number];
    return "a pointer reaches byte " +
           std::to_string(static_cast<const uint8_t*>(address) - tensor.start) + " of " +
           tensor.name + ", which has " + std::to_string(tensor.size_bytes);
}

// Each line: NAME BYTES HAS_CONTENTS PATH. An absent tensor has -1 bytes, and a path may be empty.
void set_up_tensors() {
    for (const Item& line : items("tensor")) {
        uint8_t* start = nullptr;
        for (const Tensor& earlier : machine->memory.tensors) {
            if (earlier.name == line.text(0)) start = earlier.start;  // it works in place
        }
        if (!start && line.number(1) >= 0) {
            start = machine->memory.add(line.text(0), line.number(1), line.number(2), line.text(3))
                        .start;
        }
        named_tensors.push_back(start);
    }
}

// Each line: NAME PATH.
void save_tensors() {
    for (const Item& line : items("save")) {
        for (const Tensor& tensor : machine->memory.tensors) {
            if (tensor.name != line.text(0)) continue;
            FILE* file = std::fopen(line.text(1).c_str(), "wb");
            const size_t size = tensor.size_bytes;
            if (!file || std::fwrite(tensor.start, 1, size, file) != size || std::fclose(file)) {
                fail(Flaw::crash, {}, "%s cannot be saved: %m", tensor.name.c_str());
            }
        }
    }
}

[[noreturn]] void reply_with_launch() {
    int64_t scratch_bytes = 0;
    for (const Tensor& tensor : machine->memory.tensors) {
        if (tensor.name == "scratch" && !tensor.uploaded_bytes) scratch_bytes += tensor.size_bytes;
    }
    reply({{"block_dim", launched->block_dim},
           {"data", Json::hex(launched->data.data(), launched->data.size())},
           {"parts", launched->parts},
           {"scratch_bytes", scratch_bytes}});
}

[[noreturn]] void reply_with_trace() {
    save_tensors();
    std::vector<Json> buffers, hazards;
    for (const Place& buffer : machine->buffers) {
        buffers.push_back(Json::array({buffer.origin, buffer.begin, buffer.end}));
    }
    for (const auto& [where, other, message] : machine->hazards) {
        hazards.push_back(Json::array({where, other, message}));
    }
    reply({{"steps", machine->recorder.steps()},
           {"loops", machine->recorder.loops()},
           {"cores", std::vector<Json>(launched->traces.begin(), launched->traces.end())},
           {"buffers", buffers},
           {"tensors", machine->memory.report()},
           {"hazards", hazards},
           {"events", progress.events},
           {"scalar_reads", machine->scalar_reads}});
}

}  // namespace

void launch(int64_t block_dim, std::initializer_list<Argument> arguments, void (*body)(void*),
            void* closure, Where where) {
    if (launched) {
        fail(Flaw::unsupported, where, "this is a second launch: give a statement that makes one");
    }
    launched = std::make_unique<Launched>();
    const Item given = item("block_dim");
    launched->block_dim = given.words.empty() ? block_dim : given.number();
    int position = 0;
    for (const auto& [data, bytes, alignment, type] : arguments) {
        if (bytes) hand_over(data, bytes, alignment, type, position);
        if (!bytes) hand_over_address(data, position, where);
        if (!bytes) launched->addresses.push_back(data);
        ++position;
    }
    if (item("task").text() == "run") {
        launched->traces = run_blocks(launched->block_dim, body, closure, where);
    }
}

uint8_t* tensor(int number) { return named_tensors.at(number); }

// Each "member" line: LIST TENSOR SHAPE..., where the first two are numbers.
uint8_t* tensor_list(int number) {
    std::vector<uint64_t> words(1), addresses;
    for (const Item& line : items("member")) {
        if (line.number(0) != number) continue;
        const size_t rank = line.words.size() - 2, start = words.size();
        words.resize(start + description_words(rank), UINT32_MAX);
        words[start] = addresses.size() << 32 | rank;
        for (size_t axis = 0; axis < rank; ++axis) words[start + 1 + axis] = line.number(2 + axis);
        addresses.push_back(reinterpret_cast<uintptr_t>(tensor(line.number(1))));
    }
    words[0] = words.size() * sizeof words[0];
    words.insert(words.end(), addresses.begin(), addresses.end());
    Tensor& list = machine->memory.add("a list of tensors", words.size() * sizeof words[0], true);
    list.has_values = true;
    return static_cast<uint8_t*>(std::memcpy(list.start, words.data(), list.size_bytes));
}

uint8_t* system_workspace() {
    for (const Tensor& tensor : machine->memory.tensors) {
        if (tensor.name == "workspace") return tensor.start;
    }
    return nullptr;
}

uint8_t* upload(const void* from, size_t bytes, const char* type) {
    if (bytes > kMostUploadedBytes) {
        fail(Flaw::refused, {}, "on_device takes up to %ld bytes, not %zu: make that an input",
             kMostUploadedBytes, bytes);
    }
    uploaded_types[machine->memory.tensors.size()] = type;
    uint8_t* const start = machine->memory.add("the tiling data", bytes).start;
    copy_from_host(start, from, bytes);
    return start;
}

void* allocate_scratch(size_t bytes) { return machine->memory.add("scratch", bytes).start; }

void copy_from_host(void* to, const void* from, size_t bytes) {
    const int number = machine->memory.near(to);
    const bool is_small = bytes <= kMostUploadedBytes;
    if (is_small || core.has_values) std::memmove(to, from, bytes);
    if (number < 0) return;
    Tensor& tensor = machine->memory.tensors[number];
    tensor.has_contents = true;
    tensor.has_values |= is_small || core.has_values;
    if (is_small && machine->memory.near(from) < 0 && to == tensor.start) {
        tensor.uploaded_bytes = bytes;
    }
}

void fill_from_host(void* to, int byte, size_t bytes) {
    if (bytes <= kMostUploadedBytes || core.has_values) std::memset(to, byte, bytes);
    const int number = machine->memory.near(to);
    if (number >= 0) machine->memory.tensors[number].has_contents = true;
}

// A kernel's struct may be longer than what its host wrote.
uint8_t* tiling_data() {
    const std::string data = item("tiling").text();
    Tensor& tensor = machine->memory.add("the tiling data", data.size() + kMostUploadedBytes, true);
    tensor.has_values = true;
    std::memset(tensor.start, 0, tensor.size_bytes);
    return static_cast<uint8_t*>(std::memcpy(tensor.start, data.data(), data.size()));
}

void* parameter_block() {
    static const std::string block = [] {
        const auto* start = reinterpret_cast<const char*>(launched->addresses.data());
        const std::string addresses(start, launched->addresses.size() * sizeof(void*));
        return addresses + item("tiling").text() + std::string(kMostUploadedBytes, '\0');
    }();
    return const_cast<char*>(block.data());
}

int64_t whole_argument(int number) { return items("argument").at(number).number(); }
double real_argument(int number) { return items("argument").at(number).real(); }

}  // namespace emu

int main() {
    using namespace emu;
    core.has_values = !item("values").words.empty();
    machine = new Machine;
    progress.describe_address = describe_address;
    set_up_tensors();
    launch_statement();
    if (!launched) {
        const std::string said = last_printed();
        fail(Flaw::refused, {}, "the launch statement launches no kernel%s%s",
             said.empty() ? "" : ": ", said.c_str());
    }
    item("task").text() == "run" ? reply_with_trace() : reply_with_launch();
}
