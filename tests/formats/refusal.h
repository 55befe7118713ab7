#pragma once

#include <doctest/doctest.h>

#include <string>

#include "isa/errors.h"

/// The expression must throw an InputError whose message contains the text.
#define CHECK_REFUSED(expression, text) \
  CHECK_THROWS_WITH_AS(expression, doctest::Contains(text), npusim::InputError)
