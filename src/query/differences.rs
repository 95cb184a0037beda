//! Serialises numbers as their differences, so that a long run of them compresses to almost nothing.

use serde::{Deserialize, Deserializer, Serializer};

pub fn serialize<T: Copy + Into<u32>, S: Serializer>(
    numbers: &[T],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut last = 0;
    let difference = |&number: &T| number.into().wrapping_sub(std::mem::replace(&mut last, number.into()));
    serializer.collect_seq(numbers.iter().map(difference))
}

pub fn deserialize<'de, T: From<u32>, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let mut last = 0_u32;
    let number = |difference| {
        last = last.wrapping_add(difference);
        T::from(last)
    };
    Ok(Vec::<u32>::deserialize(deserializer)?.into_iter().map(number).collect())
}
