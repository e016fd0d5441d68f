#include "cli/lists.hpp"

#include <string>
#include <vector>

#include "support/catch.hpp"

namespace {

using ListItems = std::vector<std::string>;

sojourn::cli::NameList list_of(const ListItems& words) {
  sojourn::cli::NameList list;
  for (const std::string& word : words) list.add(word);
  return list;
}

}  // namespace

TEST_CASE("any name can be given in a list") {
  const ListItems names{"death, any cause", "a", "b", "c", "a,b", "(1,10]", "5\" tall", "x)", "(y"};
  const auto read = [&](const ListItems& words) { return list_of(words).among(names); };
  CHECK(read(names) == names);
  CHECK(read({"c, death, any cause,(1,10]"}) == ListItems{"c", "death, any cause", "(1,10]"});
  CHECK(read({"(y,x)"}) == ListItems{"(y", "x)"});
  CHECK(read({"\"a\",\"b\""}) == ListItems{"a", "b"});
  CHECK(read({"\"a,b\",\"5\"\" tall\""}) == ListItems{"a,b", "5\" tall"});
  CHECK(read({"c,[2,3)"}) == ListItems{"c", "[2,3)"});
  CHECK_THROWS_WITH(read({"a,b,c"}), mentions("two ways"));
}

TEST_CASE("any name and value can be given in a list of assignments") {
  const auto read = [](const std::string& word, const sojourn::cli::NameList::Fits& fits = {}) {
    std::string all;
    const ListItems names{"g", "age", "age>=65", "size, mm"};
    for (const auto& [name, value] : list_of({word}).assignments(names, fits))
      all += sojourn::text(name, "|", value, ";");
    return all;
  };
  CHECK(read("g=(1,10],age=60") == "g|(1,10];age|60;");
  CHECK(read("g=death, any cause, size, mm=3") == "g|death, any cause;size, mm|3;");
  CHECK(read("size, mm=3,g=death, any cause") == "size, mm|3;g|death, any cause;");
  CHECK(read("age>=65=yes,g=>=2") == "age>=65|yes;g|>=2;");
  CHECK(read("g=\"a,age=1\"") == "g|a,age=1;");
  CHECK(read("g=a,x=1") == "g|a;x|1;");
  CHECK(read("g=a,x=1", [](const auto&, const auto& value) { return value == "a,x=1"; }) ==
        "g|a,x=1;");
  CHECK_THROWS_WITH(read("age"), mentions("NAME=VALUE"));
}
