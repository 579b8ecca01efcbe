//! The 8051 family.

mod chips;
mod devices;
mod files;
mod image;
mod instructions;
mod pins;
mod tiers;
mod timing;
mod units;
