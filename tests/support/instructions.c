/* Finds each instruction's op by its name. */
#include "support/instructions.h"

#include "support/support.h"

static berth_tensor *add_instruction(berth_graph *graph, const char *name, int operand_count,
                                     berth_tensor *const in[2]) {
    if (operand_count == 3) {
        return berth_op_select(graph, in[0], in[1], in[0]);
    }
    if (strncmp(name, "to_", strlen("to_")) == 0) {
        berth_dtype to = strcmp(name, "to_int") == 0 ? BERTH_INT32 : BERTH_FLOAT32;
        return berth_op_cast(graph, in[0], to, 1);
    }
    int function = bt_find_function(strcmp(name, "negate") == 0 ? "negative" : name, operand_count);
    EXPECT(function >= 0, "no function is named after the instruction %s", name);
    return operand_count == 1
               ? ADD_OP(graph, OP_UNARY, &(op_attributes){.unary = {(unary_function)function}},
                        in[0])
               : ADD_OP(graph, OP_BINARY, &(op_attributes){.binary = {(binary_function)function}},
                        in[0], in[1]);
}

#define ADD_INSTRUCTION(NAME, name, operands, from, to, cost) \
    results[DO_##NAME] = \
        add_instruction(graph, #name, operands, VALUE_##from == VALUE_INT ? integers : floats);

void add_every_instruction(berth_graph *graph, berth_tensor *const floats[2],
                           berth_tensor *const integers[2], berth_tensor *results[DO_CONSTANT]) {
    INSTRUCTION_LIST(ADD_INSTRUCTION)
}
