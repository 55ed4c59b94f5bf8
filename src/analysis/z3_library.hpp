#pragma once

#include <z3.h>

#include <stdexcept>

namespace wg::analysis {

// The solver is missing, has failed or is out of time. Whoever catches this has no proof.
class Unsolved : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

#define WG_Z3_FUNCTIONS(X)       \
  X(Z3_del_config)               \
  X(Z3_del_context)              \
  X(Z3_get_ast_id)               \
  X(Z3_get_error_code)           \
  X(Z3_get_error_msg)            \
  X(Z3_get_numeral_string)       \
  X(Z3_get_sort)                 \
  X(Z3_is_numeral_ast)           \
  X(Z3_mk_add)                   \
  X(Z3_mk_and)                   \
  X(Z3_mk_app)                   \
  X(Z3_mk_bool_sort)             \
  X(Z3_mk_config)                \
  X(Z3_mk_context)               \
  X(Z3_mk_div)                   \
  X(Z3_mk_eq)                    \
  X(Z3_mk_false)                 \
  X(Z3_mk_func_decl)             \
  X(Z3_mk_int2real)              \
  X(Z3_mk_int_sort)              \
  X(Z3_mk_ite)                   \
  X(Z3_mk_le)                    \
  X(Z3_mk_mul)                   \
  X(Z3_mk_not)                   \
  X(Z3_mk_numeral)               \
  X(Z3_mk_or)                    \
  X(Z3_mk_params)                \
  X(Z3_mk_real2int)              \
  X(Z3_mk_real_sort)             \
  X(Z3_mk_simple_solver)         \
  X(Z3_mk_string_symbol)         \
  X(Z3_mk_sub)                   \
  X(Z3_mk_true)                  \
  X(Z3_mk_uninterpreted_sort)    \
  X(Z3_model_dec_ref)            \
  X(Z3_model_eval)               \
  X(Z3_model_inc_ref)            \
  X(Z3_params_dec_ref)           \
  X(Z3_params_inc_ref)           \
  X(Z3_params_set_uint)          \
  X(Z3_set_error_handler)        \
  X(Z3_solver_assert)            \
  X(Z3_solver_check_assumptions) \
  X(Z3_solver_dec_ref)           \
  X(Z3_solver_get_model)         \
  X(Z3_solver_inc_ref)           \
  X(Z3_solver_set_params)

struct Z3 {
#define WG_Z3_MEMBER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  WG_Z3_FUNCTIONS(WG_Z3_MEMBER)
#undef WG_Z3_MEMBER
};

// Loads Z3 at the first call, so that a host that only decides requests needs none.
const Z3& z3();

}  // namespace wg::analysis
