/* The functions of two elements. */
FUNCTION float calculate(uint choice, float left, float right) {
    if (choice == FUNCTION_ADD) {
        return left + right;
    }
    if (choice == FUNCTION_SUBTRACT) {
        return left - right;
    }
    if (choice == FUNCTION_MULTIPLY) {
        return left * right;
    }
    if (choice == FUNCTION_DIVIDE) {
        return left / right;
    }
    bool holds = choice == FUNCTION_GREATER ? left > right : left == right;
    return holds && !is_nan(left) && !is_nan(right) ? 1.0f : 0.0f;
}
