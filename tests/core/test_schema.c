/* Comparing and hashing ops by their schemas. */
#include "core/graph/descriptor.h"
#include "support/support.h"

/* An op whose every unused byte is `filler`, and whose attributes are all 1. */
static operation make_op(op_kind kind, int filler) {
    operation op;
    memset(&op, filler, sizeof op);
    op.kind = kind;
    op.input_count = op.output_count = 1;
    op.inputs[0].dtype = op.outputs[0].dtype = BERTH_FLOAT32;
    op.inputs[0].shape.rank = op.outputs[0].shape.rank = 1;
    op.inputs[0].shape.dims[0] = op.outputs[0].shape.dims[0] = 3;
    for (const attribute *field = bt_op_attributes(kind); field->name != NULL; field++) {
        memset((char *)&op.attributes + field->offset, 1, field->size);
        if (field->storage == STORED_AXES) {
            memcpy((char *)&op.attributes + field->rank_offset, &(int64_t){1}, sizeof(int64_t));
        }
    }
    return op;
}

static void expect_different(const operation *a, const operation *b, const char *what) {
    EXPECT(!bt_operations_equal(a, b) && bt_operation_hash(a) != bt_operation_hash(b),
           "%s ignores its %s", bt_op_name(a->kind), what);
}

static void ops_differ_by_attributes_and_operands_and_not_by_padding(void **state) {
    (void)state;
    for (op_kind kind = 0; kind < OP_COUNT; kind++) {
        const operation op = make_op(kind, 0);
        operation other = make_op(kind, 0x55);
        EXPECT(bt_operations_equal(&op, &other) &&
                   bt_operation_hash(&op) == bt_operation_hash(&other),
               "%s depends on unused bytes", bt_op_name(kind));
        other.outputs[0].shape.dims[0]++;
        expect_different(&op, &other, "result's shape");
        other = op;
        other.inputs[0].dtype = BERTH_INT32;
        expect_different(&op, &other, "input's type");
        for (const attribute *field = bt_op_attributes(kind); field->name != NULL; field++) {
            other = op;
            ((char *)&other.attributes)[field->offset + field->size - 1] = 0;
            expect_different(&op, &other, field->name);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ops_differ_by_attributes_and_operands_and_not_by_padding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
