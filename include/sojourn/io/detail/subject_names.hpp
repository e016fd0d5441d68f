#pragma once
#include <string>
#include <string_view>

#include <sojourn/io/unused_columns.hpp>

namespace sojourn::detail {

/// Whether a column's name plainly says whose row it is, as "id", "PatientID" and "subject_no" do.
[[nodiscard]] inline bool is_named_as_subject(std::string_view name) {
  static const ColumnRole whole{"subjects", {"id", "pid", "rid", "eid", "usubjid", "mrn"}};
  static const ColumnRole person{"subjects", {"subject", "patient", "participant", "person"}};
  static const ColumnRole shortened{"subjects", {"subj", "pat", "pt", "case", "donor", "record"}};
  const std::string plain = letters_and_digits(name);
  for (const std::string_view ending : {"id", "no", "nr", "num", "number", "code"}) {
    if (!plain.ends_with(ending)) continue;
    const std::string stem = plain.substr(0, plain.size() - ending.size());
    if (person.matches(stem) || shortened.matches(stem)) return true;
  }
  return whole.matches(plain) || person.matches(plain);
}

}  // namespace sojourn::detail
