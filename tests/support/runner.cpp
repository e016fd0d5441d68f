// Runs the tests. Catch2 2 is compiled here, and Catch2 3 is a library.
#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

int tests_main(int argc, char** argv) {
  Catch::Session session;
  const int failures = session.run(argc, argv);
  return session.configData().listTags ? 0 : failures;  // Catch2 2 returns the number of tags
}
