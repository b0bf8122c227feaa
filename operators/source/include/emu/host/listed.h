// Static objects that the runtime can find, whichever file declares them.
#pragma once

namespace emu::host {

// Every T in the program is on one list, in the order of construction.
template <typename T>
class Listed {
public:
    Listed(const Listed&) = delete;

    static const T* first() { return static_cast<const T*>(head_); }
    const T* next() const { return static_cast<const T*>(next_); }

protected:
    Listed() {
        *end_ = this;
        end_ = &next_;
    }

private:
    static constinit inline const Listed* head_ = nullptr;
    static constinit inline const Listed** end_ = &head_;
    mutable const Listed* next_ = nullptr;
};

}  // namespace emu::host

#define EMU_JOIN_NOW(left, right) left##right
#define EMU_JOIN(left, right) EMU_JOIN_NOW(left, right)

// Begins the definition of an object that exists only for what its construction registers.
#define EMU_REGISTER [[maybe_unused]] static const auto EMU_JOIN(emu_registered_, __COUNTER__) =
