// A host program: answers one request about one operator.
#include "host.h"

// The builder points the functions of host files that it left out, such as other chips', here.
extern "C" [[noreturn]] void emu_missing_function() {
    emu::fail(emu::Flaw::unsupported, {},
              "it calls a function that none of the host files defines");
}

int main() {
    using namespace emu;
    progress.describe_address = [](const void*) {
        return "a bad access to memory" + host::missing_values_hint();
    };
    const host::Operator& op = host::requested_operator();
    const std::string task = item("task").text();
    if (task == "describe") reply({{"definition", host::described(op)}});
    reply(task == "infer" ? host::infer(op) : host::tile(op));
}
