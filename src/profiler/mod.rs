//! Hardware counters: driving a profiler, and reading what it wrote.
