/* Timed simulation, one clock at a time. Each net gets the list of times at which it toggles, and cells come after
 * all that feed them, so a cell only merges its inputs' lists and no event queue is needed. */

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { INPUTS = 3, OUTPUTS = 2 };

typedef struct {
    int32_t inputs[INPUTS], outputs[OUTPUTS]; /* net 0 where there is no such pin */
    int32_t truth[OUTPUTS];                   /* bit s is the output in input state s */
    float delay[OUTPUTS][INPUTS];
    float shortest_pulse[OUTPUTS];
} Cell;

typedef struct {
    int64_t toggles, changes; /* over all clocks so far: every edge, and those that last */
    int64_t first;            /* of this clock's edges, in the pool */
    int32_t count;
    int32_t value; /* before those edges */
} Net;

/* Every list ends in INFINITY. The first entry of the pool is the empty list. */
typedef struct {
    float *times;
    int64_t used, size;
} Pool;

static int reserve(Pool *pool, int64_t more) {
    if (pool->used + more <= pool->size) return 1;
    float *times = realloc(pool->times, 2 * (pool->used + more) * sizeof(float));
    if (!times) return 0;
    pool->times = times;
    pool->size = 2 * (pool->used + more);
    return 1;
}

static int settled(const Net *net) { return net->value ^ (net->count & 1); }

static void keep(Net *net, Pool *pool, int32_t count) {
    net->first = count ? pool->used : 0;
    net->count = count;
    net->toggles += count;
    net->changes += count & 1;
    pool->times[pool->used + count] = INFINITY;
    pool->used += count ? count + 1 : 0;
}

static void drive(Net *net, Pool *pool, int value, float time) {
    net->value = settled(net);
    pool->times[pool->used] = time;
    keep(net, pool, net->value != value);
}

/* `outputs` is a constant at each call, so that the compiler makes a quicker copy for cells that have only one. */
static inline int evaluate(const Cell *cell, const int outputs, Net *nets, Pool *pool) {
    const Net *a = nets + cell->inputs[0], *b = nets + cell->inputs[1], *c = nets + cell->inputs[2];
    int32_t events = a->count + b->count + c->count;
    int state = a->value | b->value << 1 | c->value << 2;
    if (!events) {
        for (int output = 0; output < outputs && cell->outputs[output]; output++) {
            Net *net = nets + cell->outputs[output];
            net->value = cell->truth[output] >> state & 1;
            net->first = net->count = 0;
        }
        return 1;
    }
    if (!reserve(pool, OUTPUTS * (events + 1))) return 0;
    const float *next[INPUTS] = {pool->times + a->first, pool->times + b->first, pool->times + c->first};
    float *edges[OUTPUTS] = {pool->times + pool->used, pool->times + pool->used + events + 1};
    int32_t counts[OUTPUTS] = {0, 0};
    int start = state;

    for (int32_t event = 0; event < events; event++) {
        int pin = *next[1] < *next[0];
        pin = *next[2] < *next[pin] ? 2 : pin;
        float time = *next[pin]++;
        int before = state;
        state ^= 1 << pin;
        for (int output = 0; output < outputs; output++) {
            /* Without branches, since none here could be predicted. The entry before a list is always readable. */
            int moves = (cell->truth[output] >> before ^ cell->truth[output] >> state) & 1;
            float *end = edges[output] + counts[output], edge = time + cell->delay[output][pin];
            int too_short = (counts[output] > 0) & (edge - end[-1] < cell->shortest_pulse[output]);
            *end = edge;
            counts[output] += moves * (1 - 2 * too_short);
        }
    }
    for (int output = 0; output < outputs && cell->outputs[output]; output++) {
        Net *net = nets + cell->outputs[output];
        net->value = cell->truth[output] >> start & 1;
        for (int32_t edge = 0; output && edge < counts[output]; edge++) pool->times[pool->used + edge] = edges[output][edge];
        keep(net, pool, counts[output]);
    }
    return 1;
}

/* clk, or the output of a gate on an earlier clock. clk is its own parent, and its enable is always high. */
typedef struct {
    int64_t parent, enable;
    int64_t rises, pulses; /* at this edge, and over all so far */
} Clock;

/* The order of `nets` is that of Memory in memories.py, and the order of `traffic` that of Traffic. */
enum { READS, WRITES, ONES_READ, LINE_CHANGES, STORED_CHANGES, TRAFFIC };

typedef struct {
    const int32_t *nets;
    uint8_t *bits; /* a byte for each, and after the last word the one that was written last */
    int64_t words, width, address_bits, write_clock, read_clock, traffic[TRAFFIC];
} Memory;

static int64_t number(const Net *nets, const int32_t *bits, int64_t count) {
    int64_t value = 0;
    while (count--) value = value << 1 | settled(nets + bits[count]);
    return value;
}

/* At an edge, before the read register takes its input. A word that does not exist reads as zero. */
static void serve(Memory *memory, const Clock *clocks, Net *nets) {
    int64_t width = memory->width, bits = memory->address_bits, *traffic = memory->traffic;
    const int32_t *addresses = memory->nets + 2, *write_data = addresses + 2 * bits, *read_data = write_data + width;
    if (clocks[memory->read_clock].rises && settled(nets + memory->nets[1])) {
        int64_t word = number(nets, addresses + bits, bits);
        traffic[READS]++;
        for (int64_t i = 0; i < width; i++) {
            Net *net = nets + read_data[i];
            int value = word < memory->words && memory->bits[word * width + i];
            traffic[ONES_READ] += value;
            net->toggles += net->value != value;
            net->changes += net->value != value;
            net->value = value;
        }
    }
    int64_t word = number(nets, addresses, bits);
    if (clocks[memory->write_clock].rises && settled(nets + memory->nets[0]) && word < memory->words) {
        uint8_t *stored = memory->bits + word * width, *lines = memory->bits + memory->words * width;
        traffic[WRITES]++;
        for (int64_t i = 0; i < width; i++) {
            int value = settled(nets + write_data[i]);
            traffic[LINE_CHANGES] += lines[i] != value;
            traffic[STORED_CHANGES] += stored[i] != value;
            stored[i] = lines[i] = value;
        }
    }
}

typedef struct {
    const Cell *flip_flops, *cells; /* a flip-flop's second input is the number of its clock */
    const int32_t *input_nets, *output_nets;
    Memory *memories;
    Clock *clocks;
    Net *nets;
    uint8_t *stored;
    int64_t flip_flop_count, cell_count, input_count, output_count, memory_count, clock_count;
    double input_delay;
} Circuit;

/* Rows have a byte for each bit. Each row of inputs is held until its net of `ready` is high, and a row of outputs is
 * written on each clock where the net `valid` is high. The counts of what was done start at zero. */
typedef struct {
    const uint8_t *inputs;
    const int32_t *ready;
    uint8_t *outputs;
    int64_t valid, input_rows, output_rows, most_clocks;
    int64_t rows_taken, rows_given, clocks;
} Run;

static int step(const Circuit *circuit, const uint8_t *inputs, Pool *pool) {
    Net *nets = circuit->nets;
    pool->times[0] = INFINITY;
    pool->used = 1;
    for (Clock *clock = circuit->clocks; clock < circuit->clocks + circuit->clock_count; clock++) {
        clock->rises = circuit->clocks[clock->parent].rises && settled(nets + clock->enable);
        clock->pulses += clock->rises;
    }
    for (int64_t i = 0; i < circuit->memory_count; i++) serve(circuit->memories + i, circuit->clocks, nets);
    for (int64_t i = 0; i < circuit->flip_flop_count; i++) {
        const int32_t *pins = circuit->flip_flops[i].inputs;
        if (circuit->clocks[pins[1]].rises) circuit->stored[i] = settled(nets + pins[0]);
    }
    for (int64_t i = 0; i < circuit->flip_flop_count; i++)
        drive(nets + circuit->flip_flops[i].outputs[0], pool, circuit->stored[i], circuit->flip_flops[i].delay[0][1]);
    for (int64_t i = 0; i < circuit->input_count; i++)
        drive(nets + circuit->input_nets[i], pool, inputs[i], circuit->input_delay);
    for (const Cell *cell = circuit->cells; cell < circuit->cells + circuit->cell_count; cell++)
        if (!(cell->outputs[1] ? evaluate(cell, OUTPUTS, nets, pool) : evaluate(cell, 1, nets, pool))) return 0;
    return 1;
}

/* Returns 0 if memory ran out. Outputs past `output_rows` are counted, and not written. */
int simulate(const Circuit *circuit, Run *run) {
    const Net *nets = circuit->nets;
    Pool pool = {NULL, 0, 0};
    int going = reserve(&pool, 2 * (circuit->flip_flop_count + circuit->input_count + 2));
    for (; going && run->rows_taken < run->input_rows && run->clocks < run->most_clocks; run->clocks++) {
        going = step(circuit, run->inputs + run->rows_taken * circuit->input_count, &pool);
        run->rows_taken += settled(nets + run->ready[run->rows_taken]);
        if (settled(nets + run->valid) && run->rows_given++ < run->output_rows) {
            uint8_t *outputs = run->outputs + (run->rows_given - 1) * circuit->output_count;
            for (int64_t i = 0; i < circuit->output_count; i++) outputs[i] = settled(nets + circuit->output_nets[i]);
        }
    }
    free(pool.times);
    return going;
}
