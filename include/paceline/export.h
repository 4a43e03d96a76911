/// @file
/// What the shared library makes visible.
#pragma once

/// Marks a function or class of the public API.
#define PACELINE_API __attribute__((visibility("default")))
