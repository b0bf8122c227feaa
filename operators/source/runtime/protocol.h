// A program answers one request and ends. child.py is the other side.
//
// The request is on standard input: a line for each item, whose first word is its key. Words are
// percent-encoded. The reply is one JSON object on standard output, where nothing that the user's
// code prints can mix with it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "emu/program.h"

namespace emu {

// One line of the request, without its key.
struct Item {
    std::vector<std::string> words;

    int64_t number(size_t at = 0) const;
    double real(size_t at = 0) const;
    const std::string& text(size_t at = 0) const { return words.at(at); }
};

std::vector<Item> items(std::string_view key);
Item item(std::string_view key);  // The first. It has no words if there is none.

class Json {
public:
    Json() = default;  // null
    Json(std::string_view text);
    Json(const char* text) : Json(std::string_view(text)) {}
    Json(const std::string& text) : Json(std::string_view(text)) {}
    Json(bool value) : text_(value ? "true" : "false") {}
    Json(double value);
    template <typename T>
        requires std::is_integral_v<T>
    Json(T value) : text_(std::to_string(value)) {}
    Json(Where where);  // [file, line]
    Json(const std::vector<Json>& elements);

    using Members = std::vector<std::pair<const char*, Json>>;
    static Json object(const Members& members);
    static Json array(std::initializer_list<Json> elements);
    static Json hex(const void* bytes, size_t size);

    const std::string& text() const { return text_; }

private:
    std::string text_ = "null";
};

// Replies, with what the host asked about the chip added, and ends the program.
[[noreturn]] void reply(Json::Members members);

// The last line that the user's code printed or logged.
std::string last_printed();

// What a fault or a watchdog needs to know about the run.
struct Progress {
    int64_t core = -1;  // -1 on the host
    int64_t events = 0;
    // Adds to the message of a bad access to memory, if it knows the address.
    std::string (*describe_address)(const void*) = nullptr;
};
extern Progress progress;

}  // namespace emu
