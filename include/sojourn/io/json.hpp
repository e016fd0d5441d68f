#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/io/fields.hpp>

namespace sojourn {

using Json = nlohmann::json;

/// A vector as an array, and a matrix as an array of rows.
template <class Derived>
[[nodiscard]] Json json_array(const Eigen::DenseBase<Derived>& expression) {
  const auto& values = expression.eval();
  Json array = Json::array();
  for (Index i = 0; i < values.rows(); ++i) {
    Json& row = Derived::IsVectorAtCompileTime ? array : array.emplace_back(Json::array());
    for (Index j = 0; j < values.cols(); ++j) row.push_back(values(i, j));
  }
  return array;
}

/// JSON text in which numbers are exact, infinity is "inf" and an undefined value is null.
[[nodiscard]] inline std::string json_text(Json json, int indent = -1) {
  for (std::vector<Json*> open{&json}; !open.empty();) {
    Json& value = *open.back();
    open.pop_back();
    if (value.is_structured())
      for (Json& item : value) open.push_back(&item);
    else if (value.is_number_float() && std::isinf(value.get<double>()))
      value = value.get<double>() > 0 ? "inf" : "-inf";
  }
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

/// A view of a JSON value that knows its place, such as "model.json: branches[2].law".
class JsonNode {
 public:
  JsonNode(const Json& value, std::string source, std::string path = {})
      : value_(&value), source_(std::move(source)), path_(std::move(path)) {}

  [[nodiscard]] const Json& json() const { return *value_; }
  [[nodiscard]] std::string place() const {
    return path_.empty() ? source_ : source_ + ": " + path_;
  }

  [[nodiscard]] std::optional<JsonNode> find(const std::string& key) const {
    expect(value_->is_object(), "an object");
    const auto found = value_->find(key);
    if (found == value_->end()) return {};
    return JsonNode(*found, source_, path_.empty() ? key : path_ + "." + key);
  }
  [[nodiscard]] JsonNode operator[](const std::string& key) const {
    if (auto found = find(key)) return *std::move(found);
    refuse(place(), ": '", key, "' is missing");
  }

  /// Refuses any other key, which is likely a slip of the pen.
  void allow_only(std::initializer_list<std::string_view> keys) const {
    expect(value_->is_object(), "an object");
    for (auto item = value_->begin(); item != value_->end(); ++item)
      if (!std::ranges::contains(keys, item.key()))
        refuse(place(), ": ", in_quotes(item.key()), " has no meaning here");
  }

  [[nodiscard]] std::vector<JsonNode> items() const {
    std::vector<JsonNode> nodes;
    nodes.reserve(size());
    for (std::size_t i = 0; i < size(); ++i) nodes.push_back(item(i));
    return nodes;
  }

  [[nodiscard]] const std::string& string() const {
    expect(value_->is_string(), "text in quotes");
    return value_->get_ref<const std::string&>();
  }
  [[nodiscard]] bool boolean() const {
    expect(value_->is_boolean(), "true or false");
    return value_->get<bool>();
  }
  [[nodiscard]] double number() const {
    expect(value_->is_number(), "a number");
    return value_->get<double>();
  }
  [[nodiscard]] int integer() const {
    const double value = number();
    expect(value == std::floor(value) && std::abs(value) <= 2e9, "a whole number within 2e9");
    return static_cast<int>(value);
  }

  /// A number, or what `json_text` writes for one that is not finite.
  [[nodiscard]] double extended_number() const {
    if (value_->is_null()) return undefined;
    if (value_->is_string() && (string() == "inf" || string() == "-inf"))
      return string() == "inf" ? infinity : -infinity;
    return number();
  }

  [[nodiscard]] std::vector<std::string> strings() const {
    std::vector<std::string> values;
    for (const JsonNode& node : items()) values.push_back(node.string());
    return values;
  }
  [[nodiscard]] Vector<> vector() const {
    Vector<> values(to_index(size()));
    for (std::size_t i = 0; i < size(); ++i) {
      const Json& value = (*value_)[i];
      values[to_index(i)] = value.is_number() ? value.get<double>() : item(i).number();
    }
    return values;
  }
  [[nodiscard]] Matrix<> matrix() const {
    const std::size_t columns = size() == 0 ? 0 : item(0).size();
    for (std::size_t i = 0; i < size(); ++i)
      require(item(i).size() == columns, place(), ": row ", i + 1, " has ", item(i).size(),
              " entries, but the first has ", columns);
    Matrix<> values(to_index(size()), to_index(columns));
    for (std::size_t i = 0; i < size(); ++i) values.row(to_index(i)) = item(i).vector();
    return values;
  }

  /// Returns make(), putting this place in front of any refusal.
  template <std::invocable Make>
  auto build(const Make& make) const {
    try {
      return make();
    } catch (const LimitError& error) {
      refuse<LimitError>(located(error.what()));
    } catch (const InputError& error) {
      refuse(located(error.what()));
    }
  }

 private:
  [[nodiscard]] std::string located(const std::string& message) const {
    return message.starts_with(source_ + ": ") ? message : place() + ": " + message;
  }
  [[nodiscard]] std::size_t size() const {
    expect(value_->is_array(), "an array");
    return value_->size();
  }
  [[nodiscard]] JsonNode item(std::size_t i) const {
    return {(*value_)[i], source_, path_ + "[" + std::to_string(i) + "]"};
  }
  void expect(bool condition, std::string_view kind) const {
    if (condition) return;
    refuse(place(), ": expected ", kind, ", but found ",
           value_->is_structured() ? text("an ", value_->type_name())
                                   : detail::shortened(value_->dump(), 60));
  }

  const Json* value_;
  std::string source_, path_;
};

}  // namespace sojourn
