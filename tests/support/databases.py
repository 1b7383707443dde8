"""Looking into the database of a site that runs in other processes."""


class Queryable:
    """For a class with a `connect` method."""

    def execute_sql(self, statement):
        with self.connect() as connection:
            cursor = connection.execute(statement)
            return None if cursor.description is None else cursor.fetchall()
