#include <bit>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv_writer.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

Csv parsed(std::string content, const CsvOptions& options = {}) {
  return {std::move(content), "a.csv", options};
}

double first_number(std::string content, const char* column = "x") {
  const Csv csv = parsed(std::move(content));
  return numbers(csv, csv.column(column))[0];
}

}  // namespace

TEST_CASE("a table reads the same however it was saved") {
  const std::string content = GENERATE(
      as<std::string>{}, "site,share,n\nlung,0.25,3\nbone,1.5,\n",
      "site,share,n\r\nlung,0.25,3\r\nbone,1.5,NA", "site,share,n\rlung,0.25,3\rbone,1.5,n/a\r",
      "\uFEFFSite, SHARE ,N\n lung\u00A0, +2.5e-1 ,3.0\n\n  \nbone,1.5,.\n,,\n",
      "site;share;n\nlung;0,25;3\nbone;1,5;\n", "site\tshare\tn\nlung\t0,25\t3\nbone\t1,5\t\n",
      "site|share|n\nlung|0.25|3\nbone|1.5|NULL\n",
      "sep=;\nsite;share;n;\nlung;0.25;3;\nbone;1.5;;\n",
      "Autopsies, 1950\n\nsite,share,n\nlung,0.25,3\nbone,1.5,\n",
      "Autopsies,,\nWhere,,\nsite,share,n\nlung,0.25,3\nbone,1.5,\n",
      "\"Autopsies\" export\nsite,share,n\nlung,0.25,3\nbone,1.5,\n",
      ",,,\n,site,share,n\n,lung,0.25,3\n,bone,1.5,\n",
      "\"\",\"site\",\"share\",\"n\"\n\"1\",\"lung\",0.25,3\n\"2\",\"bone\",1.5,NA\n",
      "\"site\"\t\"share\"\t\"n\"\n\"1\"\t\"lung\"\t0.25\t3\n\"2\"\t\"bone\"\t1.5\tNA\n",
      "\"site\" \"share\" \"n\"\n\"1\" \"lung\" 0.25 3\n\"2\" \"bone\" 1.5 NA\n",
      "site share n\nlung 0.25 3\nbone 1.5 NA\n",
      "  site  share   n\n1 lung   0.25   3\n2 bone   1.5  NA \n",
      "Unnamed: 0,site,share,n\n0,lung,\"0,25\",3\n1,bone,\"1,5\",NaN\n");
  CAPTURE(content);
  const Csv csv = parsed(content);
  REQUIRE(csv.rows() == 2);
  REQUIRE(csv.columns() == 3);
  CHECK(categories(csv, csv.column("site")).levels == Labels{"lung", "bone"});
  CHECK(numbers(csv, csv.column("share")) == Eigen::Vector2d(0.25, 1.5));
  const Vector<> n = numbers(csv, csv.column("n"), {.missing = true});
  CHECK(n[0] == 3);
  CHECK(std::isnan(n[1]));
}

TEST_CASE("expected names tell the header from details of the same width") {
  const Csv csv =
      parsed("Exported,today\nTime,12:00\ntime,event\n4,1\n", {.expected = {"time", "event"}});
  CHECK(csv.rows() == 1);
  CHECK(csv.place(0, 1) == "a.csv, line 4, column 'event'");
  CHECK(first_number("x\n1.5\n") == 1.5);
  CHECK(parsed("time\n1,5\n2,5\n", {.expected = {"time"}}).number(1, 0) == 2.5);
  CHECK(parsed("\"a\" \"b, c\"\n\"1\" \"x, y\" 2\n\"2\" \"p, q\" 3\n").cell(1, 0) == "p, q");
  CHECK(parsed("first site,n\nleft lung,1\nright lung,2\n").cell(1, 0) == "right lung");
}

TEST_CASE("quotes hold separators, quotes and line breaks, and lines are still counted") {
  const Csv csv = parsed("a,b\n\"x, \"\"y\"\"\nz\",5\" tall\n\n p ,q\n");
  CHECK(csv.cell(0, 0) == "x, \"y\"\nz");
  CHECK(csv.cell(0, 1) == "5\" tall");
  CHECK(csv.line(1) == 5);
  CHECK(parsed("a,b\nx;y,1\nz;w,2\n").cell(1, 0) == "z;w");
}

TEST_CASE("a mark that may separate thousands is settled by other numbers, or refused") {
  CHECK(first_number("x,y\n1.234,1\n") == 1.234);
  CHECK(first_number("x;y\n1,234;1\n") == 1.234);
  CHECK(first_number("x\ty\n1,234\t0,5\n") == 1.234);
  CHECK(first_number("x;y\n1.234;0.5\n") == 1.234);
  for (const char* content :
       {"x;y\n1.234;0,5\n", "x;y\n1.234;1\n", "x\ty\n1,234\t1\n", "x,y\n\"1,234\",1\n"})
    CHECK_THROWS_WITH(first_number(content),
                      mentions("line 2, column 'x'") && mentions("thousands"));
  CHECK_THROWS_WITH(first_number("x;y\n1.234,5;1\n"), mentions("not a number"));
}

TEST_CASE("a faulty table is refused with its place and cause") {
  using namespace std::string_literals;
  const auto [content, message] = GENERATE(table<std::string, std::string>(
      {{" \n\n", "a.csv: the file is empty"},
       {"x,y\n", "no rows"},
       {"```csv\nx,y\n1,2\n3,4\n```\n", "line 5: there is a Markdown fence"},
       {"x,y\n1,2\n3,4\n5\n", "line 4: the row has fields for 1 of the 2 columns"},
       {"x,y\n1,2\n3,4\n5,6,7\n", "line 4: the row has more fields"},
       {"x,y\n1,5,1\n2,5,0\n", "line 2: the row has more fields"},
       {"x,y\n1,2\n3,\"4\n", "line 3, column 2: a quote"},
       {"\xFF\xFEx\0,\0"s, "UTF-16"},
       {"a,b\n1,2\n", "there is no column 'x' among 'a', 'b'"},
       {"x,x\n1,2\n", "two columns are called 'x'"},
       {"x,y\n1,2\n,3\n", "line 3, column 'x': the value is missing"},
       {"x,y\n-inf,2\n", "infinite"},
       {"x,y\n1e999,2\n", "'1e999' is not a number"},
       {"x,y\n2021-03-04,2\n", "'2021-03-04' is not a number"},
       {"s,x\nlung,1\nbone,2\nTotal,3\n", "line 4: 'Total' marks a row of totals"}}));
  CHECK_THROWS_WITH(first_number(content), mentions(message));
  CHECK_THROWS_AS(parsed("x" + std::string(100'000, ',') + "y\n1\n"), LimitError);
}

TEST_CASE("columns are read as flags and categories") {
  const Csv csv =
      parsed("flag,code,name,dirty,old\nTRUE,1,AA,1,a\nno,2,Aa,2,caf\xE9\n1.0,1,,<3,b\n");
  CHECK(flags(csv, 0) == Eigen::Vector3d(1, 0, 1));
  CHECK_THROWS_WITH(flags(csv, 1), mentions("line 3") && mentions("codes 1 and 2"));
  CHECK_THROWS_WITH(categories(csv, 2), mentions("'Aa' and 'AA' on line 2"));
  CHECK(categories(csv, 2, {.missing = true, .case_variants = true}).codes ==
        std::vector<Index>{0, 1, -1});
  CHECK_FALSE(is_numeric(csv, 2));
  CHECK(is_numeric(csv, 3));
  CHECK_THROWS_WITH(categories(csv, 4), mentions("not UTF-8"));
}

TEST_CASE("a column of measurements stays one, however many of its cells are text") {
  const auto numeric = [](const std::vector<std::string>& cells, const std::string& usual) {
    std::string content = "x;y\n";
    for (int row = 0; row < 3000; ++row) content += usual + ";1\n";
    for (const std::string& cell : cells) content += cell + ";1\n";
    return is_numeric(parsed(content), 0);
  };
  CHECK(numeric({"0.2", "0.3"}, "<0.1"));
  CHECK(numeric({"1", "2", ">9", "unknown"}, "<1"));
  CHECK(numeric({"40", "80", "borderline"}, "negative"));
  CHECK(numeric({"1", "2"}, "ND"));
  CHECK(numeric({"2a", "2b"}, "1"));
  CHECK_FALSE(numeric({"0", "4-9", ">=10"}, "1-3"));
  CHECK_FALSE(numeric({">=65"}, "<65"));
  CHECK_FALSE(numeric({"10 mg", "inf"}, "5 mg"));
  std::vector<std::string> weights, ages;
  for (int k = 0; k < 18; ++k) {
    weights.push_back(text(60 + k, ".5 kg"));
    ages.push_back(text(5 * k, "-", 5 * k + 4));
  }
  CHECK(numeric(weights, "70 kg"));
  CHECK_FALSE(numeric(ages, "90+"));
  CHECK_THROWS_WITH(first_number("x,y\n0.2,1\n<0.1,1\n"),
                    mentions("line 3, column 'x': '<0.1'") && mentions("limit of detection"));
}

TEST_CASE("a matrix has a header of names, and row names in any order or none") {
  const std::string content = GENERATE(
      as<std::string>{}, "10,2\n0.1,0.9\n0.3,0.7\n", "from,10,2\n2,0.3,0.7\n10,0.1,0.9\n",
      ";10;2\n10;0,1;0,9\n2;0,3;0,7\n", "\"\",\"10\",\"2\"\n\"1\",0.1,0.9\n\"2\",0.3,0.7\n",
      ",10,2\n0,0.1,0.9\n1,0.3,0.7\n");
  const SquareMatrix matrix = square_matrix(parsed(content));
  CHECK(matrix.names == Labels{"10", "2"});
  CHECK(matrix.values == Eigen::Matrix2d{{0.1, 0.9}, {0.3, 0.7}});
}

TEST_CASE("a faulty matrix is refused") {
  CHECK_THROWS_WITH(square_matrix(parsed("a,b\n1,0\n0,1\n1,0\n")), mentions("must be square"));
  CHECK_THROWS_WITH(square_matrix(parsed("a,b,c\n1,0,0\n0,1,0\n")), mentions("lacks a row"));
  CHECK_THROWS_WITH(square_matrix(parsed(",a,b\na,1,0\na,0,1\n")), mentions("second row"));
  CHECK_THROWS_WITH(square_matrix(parsed("a,a\n1,0\n0,1\n")), mentions("twice"));
  CHECK_THROWS_WITH(square_matrix(parsed("a,b\n1,0\n0,NaN\n")), mentions("line 3, column 'b'"));
}

TEST_CASE("written tables keep formulas as text, and read back exactly") {
  const std::vector<std::string> names{"=1+1",      "@a",         "-1",      "a,b;c",
                                       "say \"x\"", "two\nlines", "<script>"};
  CsvWriter writer({"name", "value"});
  std::vector<double> values;
  for (const auto& name : names) {
    values.push_back(std::exp(-37.3 * static_cast<double>(values.size())) / 3);
    writer.add({name, values.back()});
  }
  CHECK_THAT(writer.text(), mentions("\n\"'=1+1\",") && mentions("\n-1,"));
  const Csv csv = parsed(writer.text());
  CHECK(categories(csv, 0).levels.names() == names);
  CHECK(numbers(csv, 1) == Eigen::Map<Vector<>>(values.data(), std::ssize(values)));
}

TEST_CASE("random fields of any length read back as written") {
  std::mt19937 random(1);
  const std::string letters = GENERATE("abc", "abcdefgh,\"\n ;");
  CsvWriter writer({"p", "q", "r"});
  std::vector<std::string> cells(900);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    for (auto size = random() % (i % 7 == 0 ? 150 : 9); size > 0; --size)
      cells[i] += letters[random() % letters.size()];
    cells[i] = i % 3 == 1 ? std::string(trimmed(cells[i])) : "x" + cells[i] + "y";
    if (i % 3 == 2) writer.add({cells[i - 2], cells[i - 1], cells[i]});
  }
  const Csv csv = parsed(writer.text().substr(0, writer.text().size() - 1), {.expected = {"p"}});
  REQUIRE(csv.rows() == 300);
  for (Index i = 0; i < 900; ++i) REQUIRE(csv.cell(i / 3, i % 3) == cells[to_size(i)]);
}

TEST_CASE("decimals are rounded as strtod rounds them") {
  std::mt19937 random(2);
  Index wrong = 0;
  for (int trial = 0; trial < 100'000; ++trial) {
    std::string written(1 + random() % 20, '0');
    for (char& digit : written) digit = static_cast<char>('0' + random() % 10);
    if (trial % 5 > 0) written.insert(random() % (written.size() + 1), ".");
    if (trial % 2 > 0) written.insert(0, "-");
    const auto exact = std::bit_cast<std::uint64_t>(std::strtod(written.c_str(), nullptr));
    if (trial % 3 > 0) std::ranges::replace(written, '.', ',');
    wrong += std::bit_cast<std::uint64_t>(sojourn::detail::parse_decimal(written).value()) == exact
                 ? 0
                 : 1;
  }
  CHECK(wrong == 0);
  for (const char* written : {"", "-", ".", "1.2.3", "1,2.3", "1-", "--1", "1 2"})
    CHECK_FALSE(sojourn::detail::parse_decimal(written));
}

TEST_CASE("one name in two Unicode forms is one name, and look-alikes are refused") {
  const auto levels = [](const std::string& a, const std::string& b) {
    const std::string content = "name,old\n" + a + ",caf\xE9\n" + b + ",2\n" + a + ",3\n";
    return categories(parsed(content), 0).levels.size();
  };
  using Pairs = std::vector<std::pair<std::string, std::string>>;
  for (const auto& [a, b] : Pairs{{"d\u00E9c\u00E8s", "de\u0301ce\u0300s"},
                                  {"b\u1EC7nh", "be\u0302\u0323nh"},
                                  {"\u0439", "\u0438\u0306"},
                                  {"\uC554", "\u110B\u1161\u11B7"},
                                  {"\u304C\u3093", "\u304B\u3099\u3093"},
                                  {"\u095B", "\u091C\u093C"}})
    CHECK(levels(a, b) == 1);
  for (const auto& [a, b] : Pairs{{"\u00C9lev\u00E9", "\u00E9lev\u00E9"},
                                  {"\u0141\u00F3d\u017A", "\u0142\u00F3d\u017A"},
                                  {"CR1", "\uFF23\uFF32\uFF11"},
                                  {"ill", "ill\u200B"}})
    CHECK_THROWS_WITH(levels(a, b), mentions("line 3") && mentions("line 2"));
  CHECK(parsed("n,A\u0302GE\n1,2\n").column("\u00E2ge") == 1);
  CHECK(display_width("\u6B7B\u4EA1 e\u0301") == 6);
  for (const auto& [a, b] : Pairs{{"p\u00E9ch\u00E9", "p\u00EAch\u00E9"},
                                  {"pe\u0301che\u0301", "pe\u0302che\u0301"},
                                  {"cote", "cote\u0301"},
                                  {"sa\u030Ad", "s\u00F8d"},
                                  {"\u043C\u043E\u0438\u0306", "\u043C\u043E\u044F"},
                                  {"\u304B\u3099\u3093", "\u304D\u3093"},
                                  {"\uFF21", "\uFF22"}})
    CHECK(levels(a, b) == 2);
  CHECK_THROWS_WITH(square_matrix(parsed("\u00E9,e\u0301\n1,0\n0,1\n")), mentions("twice"));
}
