// An unpacked iCEBreaker bitstream with its UART on standard input and output. At the end it tells its two LEDs.
#include <poll.h>
#include <unistd.h>

#include <cstdio>

#include "Vchip.h"

static const int BIT = 12;  // clocks

int main()
{
    Vchip chip;
    unsigned sending = 0, received = 0;
    int sent_clocks = 0, received_clocks = -1;
    for (long clock = 0, quiet = 0;; clock++, quiet++) {
        pollfd input = {0, POLLIN, 0};
        unsigned char byte;
        // Once all work has ended it sleeps. Bytes that wait follow each other with no gap.
        if (!sending && clock > 1000 && clock % BIT == 0 && poll(&input, 1, quiet > 20000 ? -1 : 0)) {
            if (read(0, &byte, 1) != 1)
                break;
            sending = 0x200 | byte << 1, sent_clocks = 0, quiet = 0;
        }
        chip.rx = sending ? sending & 1 : 1;
        if (sending && ++sent_clocks % BIT == 0)
            sending >>= 1;
        chip.clk = 0, chip.eval(), chip.clk = 1, chip.eval();

        if (received_clocks < 0 && !chip.tx && clock > 1000)
            received_clocks = 0;
        if (received_clocks >= 0 && received_clocks++ % BIT == BIT / 2) {
            received = received >> 1 | chip.tx << 9;
            if (received_clocks > 9 * BIT) {
                byte = received >> 1, received_clocks = -1, quiet = 0;
                if (!chip.tx || write(1, &byte, 1) != 1)
                    return 1;
            }
        }
    }
    std::fprintf(stderr, "%d", !chip.red_n + 2 * !chip.green_n);
}
