#pragma once

#include "kernels/operator.h"

namespace npusim {

Operator vadd_operator();
Operator reverse_operator();
Operator absadd_operator();
Operator split_sub_concat_operator();
Operator matmul_operator();
Operator attention_operator();
Operator relu_operator();
Operator concat_operator();
Operator ceil_add_operator();
Operator rpn_operator();

}  // namespace npusim
