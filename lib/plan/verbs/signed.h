/* Signed rows. */
#pragma once

/* The column that says how often a row is there, or in a change how often it came or went. */
#define ICE__MULTIPLICITY "multiplicity"
