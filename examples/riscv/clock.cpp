// Clocks the system until its program ends.
#include <cstdio>

#include "Vsystem.h"
#include "verilated.h"

int main() {
    constexpr long RESET_CLOCKS = 4, MOST_CLOCKS = 200'000'000;
    VerilatedContext simulation;
    Vsystem system{&simulation};
    for (long clocks = 0; !system.done && clocks < MOST_CLOCKS; clocks++) {
        system.rst_n = clocks >= RESET_CLOCKS;
        system.clk = 0;
        system.eval();
        system.clk = 1;
        system.eval();
    }
    system.final();
    if (!system.done) std::puts("The program did not end.");
    return !system.done || system.failed;
}
