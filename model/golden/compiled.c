/* The rules of fixed.py again, for searches. WORD is an integer type that holds every intermediate value. */
#include <stdint.h>

/* The fields of Constants in fixed.py, and then the generator of stochastic rounding. */
typedef struct {
    int64_t dropped, padding, unit_margin, fraction, step_shift, decay_shift, last_gamma_step, always_decays;
    int64_t guard, lean_shift, lowest, highest;
    int64_t random_bits, length, tap, window;
} Rule;

typedef struct {
    Rule *rules;           /* by run */
    WORD *weights;         /* by run, classifier and place */
    int64_t *lean;         /* by run and classifier */
    const WORD *offsets;   /* by run and place: r where no random bits are drawn */
    const WORD *masks;     /* by run and place: the bits of a feature that the core reads */
    const int64_t *shifts; /* by run and label: the class weight as a shift */
    const WORD *rows;      /* by row and place */
    const int64_t *labels; /* by row */
    const int64_t *order;  /* the row of each step */
    const uint8_t *learns; /* by step, or null if all do */
    int8_t *predictions;   /* by run and step, or null */
    int64_t *stepped;      /* by run: counts the steps that its classifiers take */
    int64_t runs, classes, places, steps, order_step_stride, order_run_stride;
} Job;

static WORD draw(Rule *rule)
{
    const int64_t drawn = rule->window & ((INT64_C(1) << rule->random_bits) - 1), most = rule->length - rule->tap;
    for (int64_t left = rule->random_bits, count; left; left -= count) {
        count = left < most ? left : most;
        const int64_t fresh = (rule->window ^ (rule->window >> rule->tap)) & ((INT64_C(1) << count) - 1);
        rule->window = (rule->window >> count) | (fresh << (rule->length - count));
    }
    return (WORD)drawn;
}

static WORD score(const WORD *w, const WORD *x, const WORD *masks, int64_t places, int dropped)
{
    WORD sum = 0;
    for (int64_t i = 0; i < places; i++)
        sum += (w[i] >> dropped) * (x[i] & masks[i]);
    return sum;
}

static void update(WORD *restrict w, const WORD *x, const WORD *masks, const WORD *offsets, int64_t places,
                   const Rule *rule, WORD step, WORD drawn)
{
    const WORD decay = (WORD)1 << rule->decay_shift, lowest = (WORD)rule->lowest, highest = (WORD)rule->highest;
    const int fraction = (int)rule->fraction;
    for (int64_t i = 0; i < places; i++) {
        const WORD next = w[i] + (((x[i] & masks[i]) * step - w[i] * decay + (offsets[i] ^ drawn)) >> fraction);
        w[i] = next < lowest ? lowest : next > highest ? highest : next;
    }
}

void advance(const Job *job)
{
    /* The caller pads the places with zeros to whole vectors, and this tells the compiler so. */
    const int64_t places = job->places & -8, classifiers = job->classes == 2 ? 1 : job->classes;
    for (int64_t run = 0; run < job->runs; run++) {
        Rule rule = job->rules[run];
        const WORD *masks = job->masks + run * places, *offsets = job->offsets + run * places;
        const int64_t margin = rule.unit_margin >> rule.padding; /* F's padding is left out of the score */
        int64_t stepped = 0;
        for (int64_t step = 0; step < job->steps; step++) {
            const int64_t row = job->order[step * job->order_step_stride + run * job->order_run_stride];
            const int64_t label = job->labels[row], learns = !job->learns || job->learns[step];
            const WORD *x = job->rows + row * places, drawn = learns ? draw(&rule) : 0;
            const int64_t class_shift = job->shifts[run * (job->classes + 1) + label];
            const WORD size = (WORD)1 << (rule.step_shift + class_shift);
            int64_t best = 0, winner = 0;
            for (int64_t k = 0; k < classifiers; k++) {
                WORD *w = job->weights + (run * classifiers + k) * places;
                const int64_t sum = score(w, x, masks, places, (int)rule.dropped);
                const int sign = label == (classifiers == 1 ? 1 : k) ? 1 : -1;
                int stepping = learns && sign * sum <= margin;
                if (learns && rule.guard) {
                    int64_t *lean = job->lean + run * classifiers + k;
                    const int64_t toward_label = sign * (*lean >> rule.lean_shift);
                    stepping &= toward_label < rule.guard;
                    *lean += sign * ((int64_t)(stepping || toward_label < 0) << class_shift);
                }
                if (k == 0 || sum > best)
                    best = sum, winner = k;
                stepped += stepping;
                if (stepping || (learns && rule.always_decays))
                    update(w, x, masks, offsets, places, &rule, stepping * sign * size, drawn);
            }
            if (job->predictions)
                job->predictions[run * job->steps + step] = (int8_t)(classifiers > 1 ? winner : best >= 0 ? 1 : -1);
        }
        job->rules[run] = rule;
        job->stepped[run] += stepped;
    }
}
