#include <sojourn/core/labels.hpp>

#include "support/catch.hpp"

using namespace sojourn;

TEST_CASE("labels keep their order, and a numeral is a name") {
  Labels labels{"10", "2", "1"};
  CHECK(labels.index("1") == 2);
  CHECK(labels.add("2") == 1);
  CHECK(labels.add("0") == 3);
  CHECK_THROWS_WITH(labels.index("3"),
                    "there is no state '3'; the choices are '10', '2', '1', '0'");
  CHECK_THROWS_WITH(Labels({"a", "b", "a"}), mentions("'a' appears twice"));
}
