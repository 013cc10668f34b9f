/* SP-SVM's inner loops for the RBF kernel, in the vector extensions of GCC and Clang. compiled.py calls them. */

#include <math.h>
#include <stdint.h>
#include <string.h>

#if SINGLE
typedef float real;
typedef int32_t whole;
enum { FRACTION_BITS = 23, EXP_DEGREE = 6 };
#define PACKED "ps"
#else
typedef double real;
typedef int64_t whole;
enum { FRACTION_BITS = 52, EXP_DEGREE = 12 };
#define PACKED "pd"
#endif

/* A tile of HEIGHT rows against a panel of WIDTH vectors of centres has its sums in registers. */
#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, WIDTH = 4 };
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32, WIDTH = 2 };
#else
enum { VECTOR_BYTES = 16, WIDTH = 2 };
#endif
enum { HEIGHT = 4, LANES = VECTOR_BYTES / sizeof(real), PANEL = WIDTH * LANES, CHUNK_ROWS = 64 };

typedef real vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef whole wholes __attribute__((vector_size(VECTOR_BYTES)));
#define INLINE static inline __attribute__((always_inline))
#define ALL(value) ((real)(value) - (vector){0})
#define LN2 0.6931471805599453

/* `dense` is [x, ‖x‖², 1] for each row. If there are more features than that, the others are in CSR form. */
typedef struct {
    const real *dense, *values;
    const int64_t *starts, *columns;
    int64_t dense_features, features;
    double gamma;
} Rows;

int64_t panel_size(void) { return PANEL; }

INLINE vector choose(wholes mask, vector yes, vector no) { return (vector)(mask & (wholes)yes | ~mask & (wholes)no); }

/* GCC would take two instructions for an extreme, and would load a centre again for each product. */
#if defined(__AVX2__)
#define EXTREME(name, a, b) __asm__("v" name PACKED " %2, %1, %0" : "=v"(a) : "v"(a), "v"(b))
INLINE vector larger(vector a, vector b) { EXTREME("max", a, b); return a; }
INLINE vector smaller(vector a, vector b) { EXTREME("min", a, b); return a; }
INLINE vector in_register(vector a) { __asm__("" : "+v"(a)); return a; }
#else
INLINE vector larger(vector a, vector b) { return choose(a > b, a, b); }
INLINE vector smaller(vector a, vector b) { return choose(a < b, a, b); }
INLINE vector in_register(vector a) { return a; }
#endif

INLINE vector power_of_two(vector exponent) {
    /* Nothing under the floor can change a sum. Only rounding passes 0, and a ceiling there would cost definiteness. */
    exponent = larger(exponent, ALL(-2 * FRACTION_BITS));
    exponent = smaller(exponent, ALL(1e-3));
    const real rounder = 1.5 * ((int64_t)1 << FRACTION_BITS); /* a sum with it ends in the nearest whole number */
    vector nearest = exponent + rounder, rest = exponent - (nearest - rounder);
    double term[EXP_DEGREE + 1] = {1}; /* of Taylor's series */
    for (int power = 1; power <= EXP_DEGREE; power++) term[power] = term[power - 1] * LN2 / power;
    vector sum = ALL(term[EXP_DEGREE]);
    for (int power = EXP_DEGREE - 1; power >= 0; power--) sum = sum * rest + (real)term[power];
    return (vector)((wholes)sum + ((wholes)nearest << FRACTION_BITS));
}

/* The base-2 logarithms of the kernel. A tile that passes the last of `left` rows repeats it. */
INLINE void tile(const Rows *rows, const int64_t *which, int64_t left, int height, const vector *panel,
                 vector sums[][WIDTH]) {
    const real *dense[HEIGHT];
    for (int r = 0; r < height; r++) {
        dense[r] = rows->dense + which[r < left ? r : left - 1] * rows->dense_features;
        for (int w = 0; w < WIDTH; w++) sums[r][w] = ALL(0);
    }
    for (int64_t feature = 0; feature < rows->dense_features; feature++, panel += WIDTH)
        for (int w = 0; w < WIDTH; w++) {
            const vector centres = in_register(panel[w]);
            for (int r = 0; r < height; r++) sums[r][w] += dense[r][feature] * centres;
        }
    if (!rows->starts) return;
    for (int r = 0; r < height; r++) {
        const int64_t *start = rows->starts + which[r < left ? r : left - 1];
        for (int64_t entry = start[0]; entry < start[1]; entry++)
            for (int w = 0; w < WIDTH; w++) sums[r][w] += rows->values[entry] * panel[rows->columns[entry] * WIDTH + w];
    }
}

/* Writes some rows as centres into zeroed panels, which are laid out as [panel][feature][centre]. */
void pack(const Rows *rows, const int64_t *which, int64_t count, real *panels) {
    const int64_t width = rows->dense_features;
    const double gain = rows->gamma / LN2;
    for (int64_t centre = 0; centre < count; centre++) {
        const int64_t row = which[centre];
        const real *dense = rows->dense + row * width;
        real *column = panels + centre / PANEL * PANEL * rows->features + centre % PANEL;
        for (int64_t feature = 0; feature < width - 2; feature++) column[feature * PANEL] = 2 * gain * dense[feature];
        column[(width - 2) * PANEL] = -gain;
        column[(width - 1) * PANEL] = -gain * dense[width - 2];
        if (rows->starts)
            for (int64_t entry = rows->starts[row]; entry < rows->starts[row + 1]; entry++)
                column[(width + rows->columns[entry]) * PANEL] = 2 * gain * rows->values[entry];
    }
}

/* out[i][j] = k(row i, centre j) */
void kernel_block(const Rows *rows, const int64_t *which, int64_t count, const vector *panels, int64_t centres,
                  real *out) {
    for (int64_t chunk = 0; chunk < count; chunk += CHUNK_ROWS)
        for (int64_t first = 0; first < centres; first += PANEL)
            for (int64_t i = chunk; i < chunk + CHUNK_ROWS && i < count; i += HEIGHT) {
                vector sums[HEIGHT][WIDTH], values[WIDTH];
                tile(rows, which + i, count - i, HEIGHT, panels + first / LANES * rows->features, sums);
                for (int r = 0; r < HEIGHT && i + r < count; r++) {
                    for (int w = 0; w < WIDTH; w++) values[w] = power_of_two(sums[r][w]);
                    real *place = out + (i + r) * centres + first;
                    if (first + PANEL <= centres) memcpy(place, values, sizeof values);
                    else memcpy(place, values, (centres - first) * sizeof(real));
                }
            }
}

/* out[i] = Σ_j k(row i, centre j) · coefficients[j], where zeros fill up the coefficients of the last panel. */
void kernel_sums(const Rows *rows, const int64_t *which, int64_t count, const vector *panels, int64_t centres,
                 const vector *coefficients, double *out) {
    for (int64_t chunk = 0; chunk < count; chunk += CHUNK_ROWS) {
        vector totals[CHUNK_ROWS] = {0};
        const int64_t size = count - chunk < CHUNK_ROWS ? count - chunk : CHUNK_ROWS;
        for (int64_t first = 0; first < centres; first += PANEL)
            for (int64_t i = 0; i < size; i += HEIGHT) {
                vector sums[HEIGHT][WIDTH];
                tile(rows, which + chunk + i, size - i, HEIGHT, panels + first / LANES * rows->features, sums);
                for (int r = 0; r < HEIGHT; r++)
                    for (int w = 0; w < WIDTH; w++)
                        totals[i + r] += power_of_two(sums[r][w]) * coefficients[first / LANES + w];
            }
        for (int64_t i = 0; i < size; i++) {
            double total = 0;
            for (int lane = 0; lane < LANES; lane++) total += totals[i][lane];
            out[chunk + i] = total;
        }
    }
}

/* The largest value so far in each lane, and the vector that it came from. */
typedef struct {
    vector value, place;
} Best;

INLINE void consider(Best *best, vector value, int64_t place) {
    best->place = choose(value > best->value, ALL(place), best->place);
    best->value = larger(value, best->value);
}

/* The index of the largest value, or -1 if none was above -∞. */
INLINE int64_t winner(const Best best[2]) {
    real value = -INFINITY;
    int64_t index = -1;
    for (int each = 0; each < 2; each++)
        for (int lane = 0; lane < LANES; lane++)
            if (best[each].value[lane] > value)
                value = best[each].value[lane], index = (int64_t)best[each].place[lane] * LANES + lane;
    return index;
}

/* The dual problem over a working set. `lines` has room for its kernel matrix, with each line padded to whole panels.
 * With `panels`, a line is computed when it is first needed. Without, all are given. */
typedef struct {
    const Rows *rows;
    const int64_t *which;
    const vector *panels;
    vector *lines;
    const double *y, *cost, *gradient;
    double *beta;
    int64_t count, most_steps;
    double gap;
} WorkingSet;

static const vector *line_of(const WorkingSet *set, int64_t i, int64_t vectors, vector **known, int64_t *used) {
    if (known[i]) return known[i];
    vector *line = known[i] = set->lines + vectors * (set->panels ? (*used)++ : i);
    for (int64_t v = 0; set->panels && v < vectors; v += WIDTH) {
        vector sums[1][WIDTH];
        tile(set->rows, set->which + i, 1, 1, set->panels + v * set->rows->features, sums);
        for (int w = 0; w < WIDTH; w++) line[v + w] = power_of_two(sums[0][w]);
    }
    ((real *)line)[i] = 1 + 1 / set->cost[set->which[i]];
    return line;
}

/* Moves weight between two coefficients at a time, until no two gradients differ by `gap` in a direction that
 * y·β ≥ 0 allows. It raises the one with the lowest gradient, and lowers the one with which that gains most (Fan, Chen
 * and Lin, 2005). Returns the number of steps. */
int64_t descend(const WorkingSet *set) {
    const int64_t vectors = (set->count + PANEL - 1) / PANEL * WIDTH, *which = set->which;
    /* A bar is 0 where a coefficient may rise, or fall, and -∞ where it may not. */
    vector gradient[vectors], diagonal[vectors], rise_bar[vectors], fall_bar[vectors], *known[set->count];
    real *gradients = (real *)gradient, *diagonals = (real *)diagonal;
    real *rise_bars = (real *)rise_bar, *fall_bars = (real *)fall_bar;
#define SET_BARS(k) \
    (rise_bars[k] = set->y[which[k]] > 0 || set->beta[which[k]] < 0 ? 0 : -INFINITY, \
     fall_bars[k] = set->y[which[k]] < 0 || set->beta[which[k]] > 0 ? 0 : -INFINITY)
    for (int64_t k = 0; k < set->count; k++)
        gradients[k] = set->gradient[which[k]], diagonals[k] = 1 + 1 / set->cost[which[k]], known[k] = 0, SET_BARS(k);
    for (int64_t k = set->count; k < vectors * LANES; k++)
        gradients[k] = diagonals[k] = 0, rise_bars[k] = fall_bars[k] = -INFINITY;

    const vector least_curvature = ALL(4.0 / ((int64_t)1 << FRACTION_BITS)), *rising = diagonal, *falling = diagonal;
    const Best none = {ALL(-INFINITY), ALL(0)};
    int64_t used = 0, steps = 0;
    for (double step = 0; steps < set->most_steps; steps++) {
        Best lowest[2] = {none, none}, gain[2] = {none, none}; /* two, so that one need not wait for the other */
        for (int64_t v = 0; v < vectors; v += 2)
            for (int each = 0; each < 2; each++) {
                gradient[v + each] += (real)step * (rising[v + each] - falling[v + each]);
                consider(lowest + each, rise_bar[v + each] - gradient[v + each], v + each);
            }
        const int64_t i = winner(lowest);
        if (i < 0) break;
        rising = line_of(set, i, vectors, known, &used);

        const real gap = set->gap;
        wholes is_open = {0};
        for (int64_t v = 0; v < vectors; v += 2)
            for (int each = 0; each < 2; each++) {
                vector slope = larger(gradient[v + each] - gradients[i] + fall_bar[v + each], ALL(0));
                vector curvature = larger(diagonals[i] + diagonal[v + each] - 2 * rising[v + each], least_curvature);
                consider(gain + each, slope * slope / curvature, v + each);
                is_open |= slope > gap;
            }
        whole any = 0;
        for (int lane = 0; lane < LANES; lane++) any |= is_open[lane];
        const int64_t j = winner(gain);
        if (!any || j < 0) break;
        falling = line_of(set, j, vectors, known, &used);

        double *raised = set->beta + which[i], *lowered = set->beta + which[j];
        const real curvature = diagonals[i] + diagonals[j] - 2 * ((const real *)rising)[j];
        step = (gradients[j] - gradients[i]) / (curvature > least_curvature[0] ? curvature : least_curvature[0]);
        if (set->y[which[i]] < 0 && step > -*raised) step = -*raised;
        if (set->y[which[j]] > 0 && step > *lowered) step = *lowered;
        *raised += step, *lowered -= step;
        SET_BARS(i), SET_BARS(j);
    }
    return steps;
}
