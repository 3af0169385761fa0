// A formula as a program for a stack machine. It is a plain value, small enough to be part of a kernel's
// arguments, and it gives the same bits on every processor. protocol/parameters/formula.h makes one from
// text.
#pragma once

#include "kernels/maths/transcendental.h"

enum {
    FORMULA_MAX_STEPS = 1000,
    FORMULA_MAX_CONSTANTS = 128,
    FORMULA_MAX_DEPTH = 48, // of the stack
    FORMULA_MAX_MULTIPLIED_POWER = 64,
};

typedef enum FormulaOperation {
    // These push a value.
    FORMULA_CONSTANT,
    FORMULA_VARIABLE,
    // These replace the top two.
    FORMULA_ADD,
    FORMULA_SUBTRACT,
    FORMULA_MULTIPLY,
    FORMULA_DIVIDE,
    FORMULA_POWER,
    FORMULA_MIN,
    FORMULA_MAX,
    FORMULA_MOD,
    FORMULA_ATAN2,
    // These replace the top one.
    FORMULA_NEGATE,
    FORMULA_ABS,
    FORMULA_SIGN,
    FORMULA_FLOOR,
    FORMULA_CEIL,
    FORMULA_SQRT,
    FORMULA_EXP,
    FORMULA_LOG,
    FORMULA_SIN,
    FORMULA_COS,
    FORMULA_TAN,
    FORMULA_ASIN,
    FORMULA_ACOS,
    FORMULA_ATAN,
    FORMULA_TANH,
} FormulaOperation;

typedef struct FormulaStep {
    ALIGNED(2) uint8_t operation; // a FormulaOperation
    uint8_t operand;              // which constant or variable
} FormulaStep;

typedef struct Formula {
    uint32_t step_count; // 0 for no formula
    FormulaStep steps[FORMULA_MAX_STEPS];
    double constants[FORMULA_MAX_CONSTANTS];
} Formula;

// Small whole powers are products, so a polynomial of whole numbers is exact while it fits.
PORTABLE double formula_power(double base, double exponent) {
    if (!(fabs(exponent) <= (double)FORMULA_MAX_MULTIPLIED_POWER && exponent == rint(exponent))) {
        return pow_f64(base, exponent);
    }
    double product = 1;
    for (uint32_t bits = (uint32_t)fabs(exponent); bits; bits >>= 1) {
        product = bits & 1 ? product * base : product;
        base *= base;
    }
    return exponent < 0 ? 1 / product : product;
}

// The remainder with the sign of the divisor, so that a pattern repeats across zero.
PORTABLE double formula_mod(double value, double divisor) {
    const double rest = fmod(value, divisor);
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

PORTABLE double formula_apply_binary(uint32_t operation, double a, double b) {
    switch (operation) {
    case FORMULA_ADD:
        return a + b;
    case FORMULA_SUBTRACT:
        return a - b;
    case FORMULA_MULTIPLY:
        return a * b;
    case FORMULA_DIVIDE:
        return a / b;
    case FORMULA_POWER:
        return formula_power(a, b);
    case FORMULA_MIN:
        return isnan(a) ? a : min_f64(a, b);
    case FORMULA_MAX:
        return isnan(a) ? a : max_f64(a, b);
    case FORMULA_MOD:
        return formula_mod(a, b);
    default:
        return atan2_f64(a, b);
    }
}

PORTABLE double formula_apply_unary(uint32_t operation, double a) {
    switch (operation) {
    case FORMULA_NEGATE:
        return -a;
    case FORMULA_ABS:
        return fabs(a);
    case FORMULA_SIGN:
        return a > 0 ? 1 : a < 0 ? -1 : a;
    case FORMULA_FLOOR:
        return floor(a);
    case FORMULA_CEIL:
        return -floor(-a);
    case FORMULA_SQRT:
        return sqrt(a);
    case FORMULA_EXP:
        return exp_f64(a);
    case FORMULA_LOG:
        return log_f64(a);
    case FORMULA_SIN:
    case FORMULA_COS:
    case FORMULA_TAN: {
        const SinCos both = sincos_radians(a);
        return operation == FORMULA_SIN   ? both.sin
               : operation == FORMULA_COS ? both.cos
                                          : both.sin / both.cos;
    }
    case FORMULA_ASIN:
    case FORMULA_ACOS:
    case FORMULA_ATAN: {
        const double leg = operation == FORMULA_ATAN ? 1 : other_leg(a);
        return atan2_f64(operation == FORMULA_ACOS ? leg : a, operation == FORMULA_ACOS ? a : leg);
    }
    default:
        return tanh_f64(a);
    }
}

// The value at `variables`, which are in the order that the parser was given. It may be infinite, or NaN
// (always the same one) where the formula is not defined.
PORTABLE double formula_evaluate(const Formula *formula, const double *variables) {
    double below[FORMULA_MAX_DEPTH], top = 0;
    uint32_t depth = 0;
    for (uint32_t at = 0; at < formula->step_count; at++) {
        const FormulaStep step = formula->steps[at];
        if (step.operation <= FORMULA_VARIABLE) {
            below[depth++] = top;
            top = step.operation == FORMULA_CONSTANT ? formula->constants[step.operand]
                                                     : variables[step.operand];
        } else if (step.operation < FORMULA_NEGATE) {
            // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the parser puts two pushes before this
            top = formula_apply_binary(step.operation, below[--depth], top);
        } else {
            top = formula_apply_unary(step.operation, top);
        }
    }
    return isnan(top) ? f64_of_bits(0x7FF8000000000000ULL) : top;
}
