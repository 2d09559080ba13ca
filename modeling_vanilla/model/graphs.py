class Graphs:
    @staticmethod
    def work_on(device):
        return False
