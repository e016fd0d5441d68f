// Uses each of the packages that sojourn::io brings.
#include <pugixml.hpp>

#include <sojourn/io/json.hpp>
#include <sojourn/io/sample.hpp>

int main() {
  try {
    const sojourn::Csv csv("entry;time;weight;e\u0301tat\n1Jan2021;2Jan2021;1,5;1\n", "sample");
    const auto sample =
        sojourn::read_sample(csv, {.event = "\u00C9tat", .unit = sojourn::TimeUnit::days});
    const bool xml_works = pugi::xml_document().load_string("<a/>");
    return xml_works && sojourn::json_text(sample[0].time * sample[0].weight) == "1.5\n" ? 0 : 1;
  } catch (...) {
    return 1;
  }
}
