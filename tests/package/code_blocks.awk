# Turns the cpp blocks of Markdown pages into files in the folder `out`. A block with a `main`
# becomes program_N.cpp. The other blocks of each page become one function of statements.cpp.
BEGIN {
  statements = out "/statements.cpp"
  print "#include <iostream>\n#include <sojourn/io.hpp>\n#include <sojourn/sojourn.hpp>\nvoid page_0() {" > statements
}
FNR == 1 { print "}\nvoid page_" ++pages "() {" > statements }
/^```cpp/ { block = "#line " FNR + 1 " \"" FILENAME "\"\n"; inside = 1; next }
/^```/ && inside {
  inside = 0
  target = block ~ /int main\(/ ? out "/program_" ++programs ".cpp" : statements
  printf "%s", block > target
}
inside { block = block $0 "\n" }
END { print "}" > statements }
