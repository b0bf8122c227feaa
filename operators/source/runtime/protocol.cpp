#include "protocol.h"

#include <execinfo.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace emu {

Progress progress;

namespace {

constexpr int kTicksPerSecond = 4;

struct Question {
    std::string_view about, call, file;
    bool operator==(const Question&) const = default;
};

struct Session {
    std::vector<std::pair<std::string, Item>> request;
    std::vector<Question> questions;
    int reply_fd = -1, printed_fd = -1;
    double most_seconds = 0, most_idle_seconds = 0;
};

Item parsed(const char* at) {
    Item line{{""}};
    for (; *at && *at != '\n'; ++at) {
        if (*at == ' ') {
            line.words.emplace_back();
        } else if (*at == '%') {
            const char digits[] = {at[1], at[2], 0};
            line.words.back() += static_cast<char>(std::strtol(digits, nullptr, 16));
            at += 2;
        } else {
            line.words.back() += *at;
        }
    }
    return line;
}

// The user's constants ask for their values before main starts, so this is read on first use.
Session& session() {
    static Session* const only = [] {
        auto* read = new Session;
        char* text = nullptr;
        for (size_t room = 0; getline(&text, &room, stdin) > 0;) {
            Item line = parsed(text);
            std::string key = line.words.front();
            line.words.erase(line.words.begin());
            read->request.emplace_back(std::move(key), std::move(line));
        }
        return read;
    }();
    return *only;
}

[[noreturn]] void reply_with_fault(Flaw flaw, Json place, const std::string& message) {
    // Where no call of ours knows the line, addr2line finds it from these.
    void* stack[48];
    std::vector<Json> frames;
    for (int n = 0, depth = backtrace(stack, 48); n < depth; ++n) {
        frames.emplace_back(reinterpret_cast<uintptr_t>(stack[n]));
    }
    reply({{"fault", Json::object({{"flaw", static_cast<int>(flaw)},
                                   {"place", place},
                                   {"frames", frames},
                                   {"core", progress.core < 0 ? Json() : Json(progress.core)},
                                   {"message", message}})}});
}

void on_crash(int signal, siginfo_t* info, void*) {
    std::string message = "it crashed: ";
    if (signal == SIGFPE) {
        message += "a whole number is divided by 0";
    } else if (signal == SIGSEGV || signal == SIGBUS) {
        const auto describe = progress.describe_address;
        const std::string known = describe ? describe(info->si_addr) : "";
        message += known.empty() ? "a bad access to memory" : known;
    } else {
        const std::string said = last_printed();
        message += said.empty() ? strsignal(signal) : said;
    }
    reply_with_fault(Flaw::crash, {}, message);
}

// Counts CPU time, so that a busy machine does not pass for an endless loop.
void on_tick(int) {
    static int64_t ticks = 0, idle_ticks = 0, seen_events = 0;
    idle_ticks =
        std::exchange(seen_events, progress.events) == progress.events ? idle_ticks + 1 : 0;
    const bool is_stuck = idle_ticks >= session().most_idle_seconds * kTicksPerSecond;
    if (++ticks >= session().most_seconds * kTicksPerSecond || is_stuck) {
        char message[96];
        std::snprintf(message, sizeof message, "it was stopped after %g s: %s",
                      static_cast<double>(ticks) / kTicksPerSecond,
                      is_stuck ? "an endless loop" : "an endless loop, or raise time_limit_s");
        reply_with_fault(Flaw::endless, {}, message);
    }
}

void on_exit_too_soon() {
    const std::string said = last_printed();
    reply_with_fault(Flaw::refused, {}, "it called exit" + (said.empty() ? "" : ": " + said));
}

// A pipe that nobody drains keeps the first 64 KiB, and drops the rest of an endless print.
void divert_printing() {
    int ends[2];
    if (pipe2(ends, O_NONBLOCK) != 0) _exit(1);
    session().reply_fd = dup(STDOUT_FILENO);
    session().printed_fd = ends[0];
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
}

void watch() {
    const Item limits = item("limits");
    session().most_seconds = limits.real(0);
    session().most_idle_seconds = limits.real(1);
    const auto memory_bytes = static_cast<rlim_t>(limits.number(2));
    const rlimit memory{memory_bytes, memory_bytes}, no_core_file{0, 0};
    setrlimit(RLIMIT_DATA, &memory);
    setrlimit(RLIMIT_CORE, &no_core_file);

    static char own_stack[1 << 18];  // the user's may be the one that overflowed
    const stack_t stack{own_stack, 0, sizeof own_stack};
    sigaltstack(&stack, nullptr);
    struct sigaction crash{};
    crash.sa_sigaction = on_crash;
    crash.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP}) {
        sigaction(signal, &crash, nullptr);
    }
    std::signal(SIGPROF, on_tick);
    const timeval tick{0, 1'000'000 / kTicksPerSecond};
    const itimerval timer{tick, tick};
    setitimer(ITIMER_PROF, &timer, nullptr);
    std::atexit(on_exit_too_soon);
}

// Ahead of every initialiser of the user's.
[[gnu::constructor(101)]] void start() {
    divert_printing();
    watch();
}

int64_t told(const char* about, const char* name, const char* call, Where where, int64_t whole) {
    const Question question{about, call, where.file_name()};
    bool is_new = true;
    for (const Question& earlier : session().questions) is_new &= earlier != question;
    if (is_new) session().questions.push_back(question);
    return knob_value(name, whole);
}

}  // namespace

int64_t Item::number(size_t at) const {
    return static_cast<int64_t>(std::strtoull(text(at).c_str(), nullptr, 10));
}

double Item::real(size_t at) const { return std::strtod(text(at).c_str(), nullptr); }

std::vector<Item> items(std::string_view key) {
    std::vector<Item> found;
    for (const auto& [own_key, line] : session().request) {
        if (own_key == key) found.push_back(line);
    }
    return found;
}

Item item(std::string_view key) {
    const std::vector<Item> found = items(key);
    return found.empty() ? Item{} : found.front();
}

Json::Json(std::string_view text) : text_("\"") {
    for (const char c : text) {
        char escaped[8] = {c};
        if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ') {
            std::snprintf(escaped, sizeof escaped, "\\u%04x", c);
        }
        text_ += escaped;
    }
    text_ += '"';
}

Json::Json(double value) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.17g", value);
    if (std::isfinite(value)) text_ = digits;
}

Json::Json(Where where) {
    if (where.line()) *this = array({where.file_name(), where.line()});
}

Json::Json(const std::vector<Json>& elements) : text_("[") {
    for (const Json& element : elements) (text_ += text_.size() > 1 ? "," : "") += element.text_;
    text_ += ']';
}

Json Json::array(std::initializer_list<Json> elements) {
    return Json(std::vector<Json>(elements.begin(), elements.end()));
}

Json Json::object(const Members& members) {
    Json object;
    object.text_ = "{";
    for (const auto& [key, value] : members) {
        object.text_ += (object.text_.size() > 1 ? "," : "") + Json(key).text_ + ":" + value.text_;
    }
    object.text_ += '}';
    return object;
}

Json Json::hex(const void* bytes, size_t size) {
    std::string digits;
    for (size_t n = 0; n < size; ++n) {
        const uint8_t byte = static_cast<const uint8_t*>(bytes)[n];
        (digits += "0123456789abcdef"[byte >> 4]) += "0123456789abcdef"[byte & 15];
    }
    return digits;
}

void reply(Json::Members members) {
    std::signal(SIGPROF, SIG_IGN);
    std::vector<Json> asked;
    for (const auto& [about, call, file] : session().questions) {
        asked.push_back(Json::array({about, call, file}));
    }
    members.emplace_back("asked", asked);
    FILE* out = fdopen(session().reply_fd, "w");
    std::fputs(Json::object(members).text().c_str(), out);
    _exit(std::fclose(out) != 0);
}

std::string last_printed() {
    std::fflush(nullptr);
    std::string text(1 << 16, 0);
    const ssize_t size = read(session().printed_fd, text.data(), text.size());
    text.resize(size > 0 ? size : 0);
    text.erase(text.find_last_not_of(" \t\r\n") + 1);
    return text.substr(text.rfind('\n') + 1, 300);
}

void fail(Flaw flaw, Where where, const char* format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    reply_with_fault(flaw, where, message);
}

int64_t knob_value(const char* name, int64_t own) {
    // A macro asks at each use, which may be in a kernel's innermost loop.
    static const auto knobs = [] {
        std::vector<std::pair<std::string, int64_t>> read;
        for (const Item& knob : items("knob")) read.emplace_back(knob.text(0), knob.number(1));
        return read;
    }();
    for (const auto& [known, value] : knobs) {
        if (known == name) return value;
    }
    return own;
}

uint32_t told_vector_cores(const char* call, Where where) {
    return told("cores", "cores", call, where, chip().cores);
}

uint32_t told_cube_cores(const char* call, Where where) {
    return (told("cube_cores", "cores", call, where, chip().cores) + 1) / 2;
}

uint64_t told_ub_bytes(const char* call, Where where) {
    return told("ub_bytes", "ub_bytes", call, where, chip().ub_bytes);
}

const ChipFacts& chip() {
    static const Item line = item("chip");
    static const ChipFacts facts{line.text(0).c_str(), line.text(1).c_str(), line.number(2),
                                 line.number(3),       line.number(4),       line.number(5),
                                 line.number(6)};
    return facts;
}

}  // namespace emu
