#pragma once

#include <string>
#include <string_view>

#include "cel/program.hpp"
#include "support/testing.hpp"

// An environment like a policy's: args, agent, now and a few constants.
namespace wg::cel::fixture {

Compiled compiled(std::string_view source, Expect expect = Expect::anything,
                  Origin origin = Origin::fresh);
Program program(std::string_view source, Expect expect = Expect::anything);

// The value as JSON, or "error: CAUSE", or "refused: MESSAGE".
std::string result(std::string_view source, std::string_view args = "{}");
// Each diagnostic as "[SOURCE THAT IT MARKS] MESSAGE", one a line.
std::string faults(std::string_view source, Expect expect = Expect::anything);

std::string repeated(std::string_view text, std::size_t count);

}  // namespace wg::cel::fixture
