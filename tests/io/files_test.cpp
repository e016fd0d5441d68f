#include <filesystem>
#include <string>

#include <sojourn/io/model_file.hpp>

#include "support/catch.hpp"
#include "support/scratch.hpp"

using namespace sojourn;

TEST_CASE("reading a file names what went wrong") {
  const Scratch folder;
  CHECK(read_file(folder.write("a", "one\r\ntwo")) == "one\r\ntwo");
  CHECK_THROWS_WITH(read_file(folder.path("absent")), mentions("absent: cannot be read"));
  CHECK_THROWS_WITH(read_file(folder.path()), mentions("cannot be read"));
  CHECK_THROWS_AS(read_file(folder.path("a"), 4), LimitError);
}

TEST_CASE("files are written all together or not at all") {
  const Scratch folder;
  const std::string kept = folder.write("kept", "old"), input = folder.write("input", "data");
  std::filesystem::create_symlink(input, folder.path("link"));
  for (const std::string& bad :
       {folder.path("no/such"), folder.path(), folder.path("./kept"), folder.path("link")})
    CHECK_THROWS_WITH(write_files({{kept, "new"}, {bad, "new"}}, {input}),
                      mentions("cannot be written"));
  CHECK(folder.read("kept") == "old");
  CHECK(folder.read("input") == "data");

  write_files({{kept, "new"}, {folder.path("fresh"), "too"}});
  CHECK(folder.read("kept") + folder.read("fresh") == "newtoo");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 4);
}

TEST_CASE("replacing a file keeps its permissions and the links to it") {
  namespace fs = std::filesystem;
  const Scratch folder;
  const std::string path = folder.write("private", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path, folder.path("link"));
  write_file(folder.path("link"), "new");
  CHECK(folder.read("private") == "new");
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  fs::permissions(path, fs::perms::owner_read);
  CHECK_THROWS_WITH(write_file(path, "newer"), mentions("read-only"));
}

TEST_CASE("the model envelope round-trips exactly") {
  constexpr ModelFormat format{"sojourn.test", 2};
  const Matrix<> matrix = Eigen::Matrix<double, 2, 3>{{1 / 3.0, 5e-324, -0.1}, {1e308, 2, 3}};
  const std::string saved = model_text(format, {{"matrix", json_array(matrix)},
                                                {"row", json_array(matrix.row(1))},
                                                {"edge", {infinity, -infinity, undefined}},
                                                {"name", "\xFF<a>"}});
  CHECK(is_model_text("\uFEFF \n" + saved));
  const ModelFile file("\uFEFF" + saved, "m.json", format);
  CHECK(file.version() == 2);
  CHECK(file.root()["matrix"].matrix() == matrix);
  CHECK(file.root()["row"].vector() == matrix.row(1).transpose());
  CHECK(file.root()["edge"].json().dump() == R"(["inf","-inf",null])");
  CHECK(file.root()["edge"].items()[1].extended_number() == -infinity);
  CHECK(file.root()["name"].string() == "\uFFFD<a>");
}

TEST_CASE("a model's names are read in one Unicode form") {
  const ModelFile file(R"({"format": "t", "version": 1, "e\u0301": ["e\u0300"]})", "m", {"t"});
  CHECK(file.root()["\u00E9"].strings().at(0) == "\u00E8");
}

TEST_CASE("a faulty model file is refused with its place") {
  const auto read = [](const std::string& members) {
    const ModelFile file(R"({"format": "sojourn.test", )" + members + "}", "m.json",
                         {"sojourn.test", 1});
    file.root().allow_only({"format", "version", "parts"});
    const JsonNode part = file.root()["parts"].items().at(0);
    part.build([&] { require(part["table"].matrix().sum() == 1, "the sum is not 1"); });
  };
  const auto [members, message] = GENERATE(table<std::string, std::string>(
      {{R"("version": 2)", "written by a newer sojourn"},
       {R"("version": 1.5)", "m.json: version: expected a whole number"},
       {R"("parts": [])", "'version' is missing"},
       {"\n\"version\" 1", "line 2, column"},
       {R"("version": 1, "version": 1)", "appears twice"},
       {R"("version": 1, "prats": [])", "'prats' has no meaning"},
       {R"("version": 1, "parts": [{"table": [[1, "a"]]}])",
        "m.json: parts[0].table[0][1]: expected a number"},
       {R"("version": 1, "parts": [{"table": [[1], []]}])", "row 2 has 0 entries"},
       {R"("version": 1, "parts": [{"table": [[2]]}])", "m.json: parts[0]: the sum is not 1"}}));
  CHECK_THROWS_WITH(read(members), mentions(message));
  std::string zeros = "0";
  for (std::size_t i = 0; i < most_model_values; ++i) zeros += ",0";
  CHECK_THROWS_AS(read("\"parts\": [" + zeros + "]"), LimitError);
  CHECK_THROWS_AS(read("\"parts\": " + std::string(100'000, '[')), LimitError);
  CHECK_THROWS_WITH(ModelFile(R"({"format": "other"})", "m.json", {"sojourn.test"}),
                    mentions("'other'"));
}

TEST_CASE("a model among other text is known for one, and refused with the cause") {
  const std::string model = "{\"version\": 1,\n\"format\" : \"sojourn.test\"}\n";
  const auto [content, message] = GENERATE_COPY(table<std::string, std::string>(
      {{"// {draft}\n" + model, "line 1: there is a comment"},
       {"\uFEFF\n# draft\n" + model, "line 2: there is a comment"},
       {"/* draft */" + model, "line 1: there is a comment"},
       {"```json\n" + model + "```\n", "line 1: there is a Markdown fence"},
       {model + "```\n", "line 3: there is a Markdown fence"},
       {"The model:\n" + model, "line 1: there is text before"}}));
  CHECK(is_model_text(content));
  CHECK_THROWS_WITH(ModelFile(content, "m.json", {"sojourn.test", 1}), mentions(message));
  CHECK_FALSE(is_model_text("# export\n\"id\",\"format\",\"sojourn.time\"\n{1F},a,2\n"));
}
