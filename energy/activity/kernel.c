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

static int evaluate(const Cell *cell, Net *nets, Pool *pool) {
    const Net *a = nets + cell->inputs[0], *b = nets + cell->inputs[1], *c = nets + cell->inputs[2];
    int32_t events = a->count + b->count + c->count;
    if (!reserve(pool, OUTPUTS * (events + 1))) return 0;
    int state = a->value | b->value << 1 | c->value << 2;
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
        for (int output = 0; output < OUTPUTS; output++) {
            /* Without branches, since none here could be predicted. The entry before a list is always readable. */
            int moves = (cell->truth[output] >> before ^ cell->truth[output] >> state) & 1;
            float *end = edges[output] + counts[output], edge = time + cell->delay[output][pin];
            int too_short = (counts[output] > 0) & (edge - end[-1] < cell->shortest_pulse[output]);
            *end = edge;
            counts[output] += moves * (1 - 2 * too_short);
        }
    }
    for (int output = 0; output < OUTPUTS && cell->outputs[output]; output++) {
        Net *net = nets + cell->outputs[output];
        net->value = cell->truth[output] >> start & 1;
        for (int32_t edge = 0; output && edge < counts[output]; edge++) pool->times[pool->used + edge] = edges[output][edge];
        keep(net, pool, counts[output]);
    }
    return 1;
}

typedef struct {
    const Cell *flip_flops, *cells;
    const int32_t *input_nets, *output_nets;
    Net *nets;
    uint8_t *stored;
    int64_t flip_flop_count, cell_count, input_count, output_count;
    double input_delay;
} Circuit;

/* One row of `inputs` and of `outputs` for each clock, a byte for each bit. Returns 0 if memory ran out. */
int simulate(const Circuit *circuit, int64_t clocks, const uint8_t *inputs, uint8_t *outputs) {
    Net *nets = circuit->nets;
    Pool pool = {NULL, 0, 0};
    int going = reserve(&pool, 2 * (circuit->flip_flop_count + circuit->input_count + 2));
    for (int64_t clock = 0; going && clock < clocks; clock++) {
        pool.times[0] = INFINITY;
        pool.used = 1;
        for (int64_t i = 0; i < circuit->flip_flop_count; i++)
            circuit->stored[i] = settled(nets + circuit->flip_flops[i].inputs[0]);
        for (int64_t i = 0; i < circuit->flip_flop_count; i++)
            drive(nets + circuit->flip_flops[i].outputs[0], &pool, circuit->stored[i], circuit->flip_flops[i].delay[0][1]);
        for (int64_t i = 0; i < circuit->input_count; i++)
            drive(nets + circuit->input_nets[i], &pool, *inputs++, circuit->input_delay);
        for (int64_t i = 0; going && i < circuit->cell_count; i++) going = evaluate(circuit->cells + i, nets, &pool);
        for (int64_t i = 0; i < circuit->output_count; i++) *outputs++ = settled(nets + circuit->output_nets[i]);
    }
    free(pool.times);
    return going;
}
