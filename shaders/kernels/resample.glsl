/* A linear map along one axis of images or, with GRADIENT, its transpose. That is a gather, so it
 * needs no atomics: each input cell visits the outputs that may read it. */
CONSTANT(1, MAP);
CONSTANT(2, GRADIENT);
CONSTANT(3, BILINEAR);
CONSTANT(4, EDGE);

#include "edges.glsl"

/* The cells that one output reads: `count` of them, `gap` apart. One that is outside the image
 * stands for the fill value. */
STRUCT(taps) {
    int first;
    int gap;
    int count;
    float first_weight;
    float other_weight;
};

/* For the point that lies `fraction` of the way from `cell` to the next. */
FUNCTION taps interpolate(int cell, float fraction, int size) {
    int left = fold(EDGE, cell, size);
    int right = fold(EDGE, cell + 1, size);
    taps result = {left, right - left, 1, 1.0f, fraction};
    if (fraction == 0.0f) {
        return result;
    }
    if (EDGE == EDGE_WRAP && right < left) {
        result.first = cell < 0 ? left : right;
    } else if (BILINEAR != 0u) {
        result.count = 2;
        result.first_weight = 1.0f - fraction;
    } else if (fraction > 0.5f || (fraction == 0.5f && right > left && left >= 0)) {
        result.first = right;
    }
    return result;
}

FUNCTION taps find_taps(resample_parameters s, int place, float offset) {
    if (MAP == MAP_AVERAGE) {
        int start = place * s.stride - s.before;
        int count = min(start + s.size, s.inputs) - max(start, 0);
        taps window = {max(start, 0), 1, count, 1.0f / TO_FLOAT(count), 1.0f / TO_FLOAT(count)};
        return window;
    }
    /* The point is a whole cell and a shift, so that a large image loses no precision. */
    int cell = place;
    float shift = clamp(-offset, -LARGEST_SHIFT, LARGEST_SHIFT);
    if (MAP == MAP_ENLARGE) {
        cell = place / s.stride;
        shift = TO_FLOAT(2 * (place - cell * s.stride) + 1 - s.stride) / TO_FLOAT(2 * s.stride);
    }
    return interpolate(cell + TO_INT(floor(shift)), shift - floor(shift), s.inputs);
}

FUNCTION float weight_of(taps reach, int cell) {
    if (MAP == MAP_AVERAGE) {
        return reach.first_weight;
    }
    bool second = reach.count == 2 && cell == reach.first + reach.gap;
    return (cell == reach.first ? reach.first_weight : 0.0f) + (second ? reach.other_weight : 0.0f);
}

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    INPUT(1, float, offsets) \
    OUTPUT(2, float, result)

KERNEL(resample_parameters, BUFFERS, NO_SHARED) {
    uint i = ITEM;
    if (i >= p.count) {
        return;
    }
    uint row = quotient(i, p.inner);
    uint slice = quotient(row, p.cells);
    int own = TO_INT(row - slice * p.cells.value);
    uint line = (slice * TO_UINT(GRADIENT != 0u ? p.outputs : p.inputs) - row) * p.inner.value + i;
    float offset = 0.0f;
    if (MAP == MAP_TRANSLATE) {
        offset = offsets[quotient(slice, p.slices_in_image) * 2u + p.offset_column];
    }

    float sum = 0.0f;
    if (GRADIENT == 0u) {
        taps reach = find_taps(p, own, offset);
        for (int tap = 0; tap < reach.count; tap++) {
            int cell = reach.first + tap * reach.gap;
            bool inside = cell >= 0 && cell < p.inputs;
            float value = inside ? x[line + TO_UINT(cell) * p.inner.value] : p.fill_value;
            sum += (tap == 0 ? reach.first_weight : reach.other_weight) * value;
        }
    } else {
        int begin = 0;
        int end = p.outputs;
        if (MAP == MAP_AVERAGE) {
            begin = max(own + p.before - p.size + p.stride, 0) / p.stride;
            end = min((own + p.before) / p.stride + 1, end);
        } else if (MAP == MAP_ENLARGE) {
            int margin = BILINEAR != 0u ? p.stride / 2 : 0;
            begin = max(own * p.stride - margin, 0);
            end = min((own + 1) * p.stride + margin, end);
        }
        for (int place = begin; place < end; place++) {
            float weight = weight_of(find_taps(p, place, offset), own);
            if (weight != 0.0f) {
                sum += weight * x[line + TO_UINT(place) * p.inner.value];
            }
        }
    }
    result[i] = sum;
}
