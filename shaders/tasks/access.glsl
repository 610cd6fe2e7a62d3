/* How a task finds its record, its box and its operands. */

/* Whether the task `t` is of one of these kinds. The kinds that a dispatch lacks compile away. */
#define IS(kinds) \
    ((KINDS & (kinds)) != 0u && ((KINDS & ~(kinds)) == 0u || (t.kind & (kinds)) != 0u))

#define OPTION(flag) ((t.options & (flag)) != 0u)
#define SETTING(number) FLOAT_FROM_BITS(t.settings[number])

#define TABLED (SEVERAL != 0u)
#define TABLE AS_CONSTANT(words_7)

#define OFFSET_MASK ((1u << OPERAND_OFFSET_BITS) - 1u)
#define BINDING_AT(place, operand) (SLOTS != 0u ? (place) >> OPERAND_OFFSET_BITS : TO_UINT(operand))
#define OFFSET_AT(place) (SLOTS != 0u ? (place)&OFFSET_MASK : 0u)
#define BINDING_OF(operand) BINDING_AT(t.operands[operand], operand)
#define OFFSET_OF(operand) OFFSET_AT(t.operands[operand])

/* A chain of tests that are the same for a whole group, where an array of bindings would need an
 * optional feature of Vulkan. */
#define IN_BINDING(number) ((SLOTS == 0u || SLOTS > number) && slot == number)
#define CHOOSE_BINDING(ACCESS) \
    if (IN_BINDING(1u)) { \
        ACCESS(words_1); \
    } else if (IN_BINDING(2u)) { \
        ACCESS(words_2); \
    } else if (IN_BINDING(3u)) { \
        ACCESS(words_3); \
    } else if (IN_BINDING(4u)) { \
        ACCESS(words_4); \
    } else if (IN_BINDING(5u)) { \
        ACCESS(words_5); \
    } else if (IN_BINDING(6u)) { \
        ACCESS(words_6); \
    } else if (IN_BINDING(7u)) { \
        ACCESS(words_7); \
    } else { \
        ACCESS(words_0); \
    }

/* Only a chain reads what other threads wrote, and coherent memory may bypass the first cache. */
#define READ_FROM(words) word = CHAINS != 0u ? AS_COHERENT(words)[index] : words[index]
#define WRITE_TO(words) CHAINS != 0u ? (AS_COHERENT(words)[index] = word) : (words[index] = word)

FUNCTION uint load_word(uint slot, uint index WITH_BUFFERS) {
    uint word;
    CHOOSE_BINDING(READ_FROM);
    return word;
}

FUNCTION void store_word(uint slot, uint index, uint word WITH_BUFFERS) {
    CHOOSE_BINDING(WRITE_TO);
}

#define LOAD_WORD(operand, i) load_word(BINDING_OF(operand), OFFSET_OF(operand) + (i)AND_BUFFERS)
#define STORE_WORD(operand, i, word) \
    store_word(BINDING_OF(operand), OFFSET_OF(operand) + (i), (word)AND_BUFFERS)
#define LOAD(operand, i) FLOAT_FROM_BITS(LOAD_WORD(operand, i))
#define STORE(operand, i, value) STORE_WORD(operand, i, BITS_OF_FLOAT(value))

FUNCTION divisor make_divisor(uint value, uint multiplier, uint shift) {
    divisor made = {value, multiplier, shift};
    return made;
}

#define DIVISOR(first) \
    make_divisor(t.settings[first], t.settings[(first) + 1], t.settings[(first) + 2])

FUNCTION task_record read_task(uint place WITH_BUFFERS) {
    task_record t;
    t.kind = TABLE[place++];
    t.options = TABLE[place++];
    t.formula_site = TABLE[place++];
    t.formula = TABLE[place++];
    t.rows = TABLE[place++];
    t.columns = TABLE[place++];
    t.band_rows = TABLE[place++];
    t.strip_columns = TABLE[place++];
    t.strips.value = TABLE[place++];
    t.strips.multiplier = TABLE[place++];
    t.strips.shift = TABLE[place++];
    t.across_shift = TABLE[place++];
    t.first_group = TABLE[place++];
    t.continues = TABLE[place++];
    UNROLL
    for (int i = 0; i < TASK_OPERANDS; i++) {
        t.operands[i] = TABLE[place++];
    }
    UNROLL
    for (int i = 0; i < TASK_SETTINGS; i++) {
        t.settings[i] = TABLE[place++];
    }
    return t;
}

/* A group's part of the matrix, and one thread's place in the grid that steps over it. */
STRUCT(box) {
    uint band;
    uint top;
    uint bottom;
    uint left;
    uint right;
    uint across;
    uint down;
    uint x;
    uint y;
};

/* A group beyond the last band gets an empty box. */
FUNCTION box find_box(task_record t, uint group, uint thread) {
    box b;
    b.band = quotient(group, t.strips);
    b.top = min(b.band * t.band_rows, t.rows);
    b.bottom = min(b.top + t.band_rows, t.rows);
    b.left = (group - b.band * t.strips.value) * t.strip_columns;
    b.right = b.top < b.bottom ? min(b.left + t.strip_columns, t.columns) : b.left;
    uint across_shift = GROUP_SIZE > 1u ? t.across_shift : 0u;
    b.across = 1u << across_shift;
    b.down = TO_UINT(GROUP_SIZE) >> across_shift;
    b.x = thread & (b.across - 1u);
    b.y = thread >> across_shift;
    return b;
}

#define FOR_EACH_COLUMN(column) \
    for (uint column = b.left + b.x; column < b.right; column += b.across)
#define FOR_EACH_ROW(row) for (uint row = b.top + b.y; row < b.bottom; row += b.down)
#define INDEX(row, column) ((row)*t.columns + (column))
