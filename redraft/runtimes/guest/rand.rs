//! The tests are written for rand 0.4, whose `gen_range` takes two bounds. Debian has 0.8.
pub use newer::{random, thread_rng};
use newer::distributions::{uniform::SampleUniform, Distribution, Standard};
use newer::seq::SliceRandom;

pub trait Rng: newer::RngCore + Sized {
    fn gen<T>(&mut self) -> T
    where
        Standard: Distribution<T>,
    {
        newer::Rng::gen(self)
    }

    fn gen_range<T: SampleUniform + PartialOrd>(&mut self, low: T, high: T) -> T {
        newer::Rng::gen_range(self, low..high)
    }

    fn choose<'a, T>(&mut self, values: &'a [T]) -> Option<&'a T> {
        values.choose(self)
    }

    fn shuffle<T>(&mut self, values: &mut [T]) {
        values.shuffle(self)
    }
}

impl<R: newer::RngCore> Rng for R {}
