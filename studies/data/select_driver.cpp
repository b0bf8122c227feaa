// Calls Select for each line of its input; see studies/select_check.py.
#include <chrono>
#include <cstdio>
#include <functional>
#include <iostream>
#include <list>
#include <string>
#include <vector>

#include "tilings.h"

namespace {

template <class Number>
void Read(Number& number) {
    std::cin >> number;
}

void Read(autotune::Dtype& dtype) {
    int number;
    Read(number);
    dtype = static_cast<autotune::Dtype>(number);
}

[[maybe_unused]] void Read(std::string_view& text) {
    static std::list<std::string> kept;
    Read(kept.emplace_back());
    text = kept.back();
}

void Read(autotune::Dims& dims) {
    std::size_t rank;
    Read(rank);
    std::vector<std::int64_t> values(rank);
    for (auto& value : values) Read(value);
    dims = autotune::Dims(values.data(), rank);
}

template <class... Keywords>
void ReadAll(Keywords&... keywords) {
    (Read(keywords), ...);
}

using Selector = std::function<const autotune::Tiling*(autotune::Storage&)>;

void Write(const autotune::Tiling* found) {
    const autotune::Tiling tiling = found ? *found : autotune::Tiling{};
    const std::uint64_t launch[] = {tiling.tiling_key, tiling.block_dim, tiling.workspace_bytes,
                                    tiling.schedule_mode, tiling.data_bytes};
    std::fwrite(launch, sizeof launch, 1, stdout);
    if (found) std::fwrite(tiling.data, tiling.data_bytes, 1, stdout);
}

// The best of several passes, since other work on the machine can only add to one.
double MeanMicroseconds(const std::vector<Selector>& calls, autotune::Storage& storage) {
    std::chrono::duration<double, std::micro> best = std::chrono::hours(1);
    for (int pass = 0; pass < 20; ++pass) {
        const auto start = std::chrono::steady_clock::now();
        for (const Selector& call : calls) call(storage);
        best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
    }
    return best.count() / calls.size();
}

}  // namespace

int main(int argument_count, char**) {
    std::vector<Selector> calls;
    for (std::string op; std::cin >> op;) {
        autotune::Platform platform;
        ReadAll(platform.cores, platform.ub_bytes);
#define OPERATOR(name, ...)                                         \
    if (op == #name) {                                              \
        autotune::name::Case call{};                                \
        ReadAll(__VA_ARGS__);                                       \
        calls.push_back([=](autotune::Storage& storage) {           \
            return autotune::name::Select(call, platform, storage); \
        });                                                         \
    }
#include "operators.inc"
    }
    autotune::Storage storage;
    if (argument_count > 1) {
        std::printf("%f\n", MeanMicroseconds(calls, storage));
    } else {
        for (const Selector& call : calls) Write(call(storage));
    }
}
