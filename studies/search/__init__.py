"""The search against general-purpose tuners, on the same spaces and the same emulator."""
