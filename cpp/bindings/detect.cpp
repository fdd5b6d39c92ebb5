// Says which x86-64 modules this processor can run: to Python at import, and to CMake as a program.
#ifndef ADAHMM_PROBE
#include <Python.h>
#endif

#include <algorithm>

#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif

namespace {

struct Features {
  unsigned eax, ebx, ecx, edx;
};

Features cpuid(unsigned leaf) {
  Features found{};
#ifdef _MSC_VER
  __cpuidex(reinterpret_cast<int*>(&found), static_cast<int>(leaf), 0);
#else
  __cpuid_count(leaf, 0, found.eax, found.ebx, found.ecx, found.edx);
#endif
  return found;
}

unsigned saved_registers() {
#ifdef _MSC_VER
  return static_cast<unsigned>(_xgetbv(0));
#else
  unsigned low, high;
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

bool has_all(unsigned word, std::initializer_list<int> bits) {
  return std::all_of(bits.begin(), bits.end(), [=](int bit) { return (word >> bit & 1) != 0; });
}

bool has_x86_64_v3() {
  // SSE3, SSSE3, FMA, CMPXCHG16B, SSE4.1, SSE4.2, MOVBE, POPCNT, OSXSAVE, AVX, F16C
  return cpuid(0).eax >= 7 && has_all(cpuid(1).ecx, {0, 9, 12, 13, 19, 20, 22, 23, 27, 28, 29}) &&
         has_all(cpuid(7).ebx, {3, 5, 8}) &&        // BMI1, AVX2, BMI2
         has_all(cpuid(0x80000001).ecx, {0, 5}) &&  // LAHF, LZCNT
         has_all(saved_registers(), {1, 2});        // the system saves the AVX registers
}

bool has_x86_64_v4() {
  return has_x86_64_v3() && has_all(cpuid(7).ebx, {16, 17, 28, 30, 31}) &&  // F, DQ, CD, BW, VL
         has_all(saved_registers(), {5, 6, 7});  // the system saves the AVX-512 registers
}

// 0 for the baseline, 1 for x86_64_v3 and 2 for x86_64_v4.
int best_level() { return has_x86_64_v3() + has_x86_64_v4(); }

}  // namespace

#ifdef ADAHMM_PROBE
int main() { return best_level(); }
#else
PyMODINIT_FUNC PyInit__detect() {
  static PyModuleDef definition{
      PyModuleDef_HEAD_INIT, "_detect", nullptr, 0, nullptr, nullptr, nullptr, nullptr, nullptr};
  PyObject* module = PyModule_Create(&definition);
  if (module && PyModule_AddIntConstant(module, "best_level", best_level()) < 0) Py_CLEAR(module);
  return module;
}
#endif
