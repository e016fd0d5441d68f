// Uses each of the packages that sojourn::io brings.
#include <pugixml.hpp>

#include <sojourn/io/json.hpp>
#include <sojourn/io/sample.hpp>

int main() {
  try {
    const auto sample = sojourn::read_sample(sojourn::Csv("time;event\n1,5;1\n", "sample"));
    const bool xml_works = pugi::xml_document().load_string("<a/>");
    return xml_works && sojourn::json_text(sample[0].time) == "1.5\n" ? 0 : 1;
  } catch (...) {
    return 1;
  }
}
