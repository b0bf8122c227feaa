// The vector core that the API's calls drive. Each function checks its access, orders it after
// those before it, and adds it to the trace. The runtime implements them, and is built only once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "emu/program.h"

// The device's own names for the running block and the block dim.
inline int64_t block_idx, block_num;

namespace emu {

inline constexpr int64_t kBlockBytes = 32;
inline constexpr int64_t kRepeatBytes = 256;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t whole_blocks(int64_t bytes) { return ceil_div(bytes, kBlockBytes) * kBlockBytes; }

// In the order of `Pipe` in trace.py.
enum class Pipe : uint8_t { mte2, vector, mte3, scalar };

// A call of the API, as a fault names it.
struct Call {
    const char* name;
    Where where;
};

// A byte of UB, and the buffer that no access through it may leave.
struct Place {
    int64_t address = 0;
    int32_t begin = 0, end = -1;  // A tensor that was given no memory has no valid access.
    int32_t slot = -1;            // Which of the pipe's buffers it is, if any.
    Where origin;

    Place operator+(int64_t bytes) const { return {address + bytes, begin, end, slot, origin}; }
};

// What a core remembers from one call to the next.
struct Registers {
    uint64_t mask[2] = {~0ull, ~0ull};  // The low word first. In counter mode, [0] is the count.
    bool is_counter_mode = false;
    float deq_scale = 1;
    float reduced = 0;          // The last reduction over all of its repeats,
    int64_t reduced_index = 0;  // and where it found that value.
    uint16_t merged[4] = {};    // What the last MrgSort took from each list.
    void (*atomic)(uint8_t* target, const uint8_t* source, int64_t bytes) = nullptr;
    uint64_t taken_events[16] = {};  // A bit for each id, for each pair of pipes.
    void* pipe = nullptr;            // For GetTPipePtr.
};

// The running core.
struct Current {
    uint8_t* ub;  // The low 32 bits of a pointer into it are the address in UB.
    Registers* registers;
    int64_t index, count;
    bool has_values;  // Otherwise the run is for its trace alone, and no call moves any data.
};
extern Current core;

// Something that may go wrong on the device and need not. A setting may not bring in a new one.
[[gnu::format(printf, 2, 3)]] void hazard(Where, const char* format, ...);

// Buffers

int64_t ub_bytes();
Place place_buffer(int64_t address, int64_t bytes, Call);  // At an address of the user's choice.
Place next_buffer(int64_t bytes, Call);                    // After the pipe's last one.
Place slot_buffer(Place room, Call);                       // The same for a part of another buffer.
Place spare_ub(Call);                                      // All that follows the pipe's buffers.
Place place_at(uint64_t pointer, Call);  // From GetPhyAddr, in whichever buffer it has reached.
void check_bounds(const Place&, int64_t bytes, Call);
int64_t buffers_end();  // Of the highest buffer that any core has placed so far.
void release_buffers();

// Queues

inline constexpr int kMostBuffers = 64;

struct Queue {
    Pipe producer, consumer;
    int32_t depth;
    int32_t slots = 0, next = 0, queued = 0;
    int16_t own[kMostBuffers] = {};
    int16_t waiting[kMostBuffers] = {};  // Oldest first.
};

void note_queued(const Place&, Call);  // Unlike a TBuf, it holds nothing while it is free.
Place alloc_tensor(Queue&, Call);
void enqueue(Queue&, const Place&, Pipe from, Call);
Place dequeue(Queue&, const Place* which, Pipe to, Call);  // Null for the oldest.
void free_tensor(Queue&, const Place&, Call);
bool has_free_buffer(const Queue&);

// Order

void set_flag(Pipe from, Pipe to, int id, Call);
void wait_flag(Pipe from, Pipe to, int id, Call);
void drain(Pipe waiting, Pipe drained, Call);  // Holds a pipe until another, or itself, is done.
void sync_all(int64_t cores, Call);            // 0 for all that were launched.
void pass_signal(const void* gm, bool raises, Call);  // Waits until it is the other way first.

// Copies between global memory and UB

struct Bursts {
    int64_t count, bytes;
    int64_t gm_gap_bytes = 0, ub_gap_bytes = 0;
};

struct Padding {
    int64_t item_bytes = 1, left_bytes = 0, right_bytes = 0;
    const void* value = nullptr;  // Null leaves junk.
};

void check_bounds(const void* gm, int64_t bytes, Call);
void load(const Place& to, const void* from, const Bursts&, const Padding&, Call);
void store(void* to, const Place& from, const Bursts&, Call);
void fill_global(void* to, const void* item, int64_t item_bytes, int64_t count, Call);

// The scalar unit. These move data in every run.

enum class Access { read, write, either };
void* scalar_access(const Place&, int64_t bytes, Access, Call);
void* scalar_access(const void* gm, int64_t bytes, Access, Call);
void scalar_work(const char* what, int64_t count, Call);  // One of `_SCALAR` in traces.py.
void scalar_reads_result(Call);                           // A register that values decide.

// The vector unit

// The bytes that an instruction touches in one tensor: `runs` runs, a pitch apart.
struct Operand {
    Place place;
    int64_t runs, run_bytes, last_run_bytes, pitch_bytes;
    int32_t block_stride = 1;  // Within a repeat, which decides its bank conflicts.
    int32_t alignment_bytes = kBlockBytes;
};

inline Operand stretch(const Place& place, int64_t bytes, int32_t alignment_bytes = kBlockBytes) {
    return {place, 1, bytes, bytes, 0, 1, alignment_bytes};
}

struct Instruction {
    const char* name;  // A name in instructions.toml.
    int32_t item_bytes;
    int64_t repeats;
};

// The first operand written and the first two distinct ones read decide the bank conflicts.
void vector(const Instruction&, std::initializer_list<Operand> writes,
            std::initializer_list<Operand> reads, Call);

// Launching

// A value that a launch hands to its kernel, or an address if `bytes` is 0.
struct Argument {
    void* data;
    size_t bytes, alignment;
    const char* type;
};

void launch(int64_t block_dim, std::initializer_list<Argument>, void (*body)(void*), void* closure,
            Where);

uint8_t* tensor(int number);       // In the kernel file's order. Null for an absent one.
uint8_t* tensor_list(int number);  // A dynamic input or output, as ListTensorDesc reads it.
uint8_t* system_workspace();
uint8_t* tiling_data();
void* parameter_block();  // The addresses that the framework hands over, then the tiling data.
uint8_t* upload(const void* from, size_t bytes, const char* type);
void* allocate_scratch(size_t bytes);
void copy_from_host(void* to, const void* from, size_t bytes);
void fill_from_host(void* to, int byte, size_t bytes);
int64_t whole_argument(int number);  // The axes and attributes that a launch statement sees.
double real_argument(int number);

// Each kernel program defines this: it makes the one launch.
void launch_statement();

}  // namespace emu
